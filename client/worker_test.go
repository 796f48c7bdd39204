package client_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

// shop starts a one-step saga for each subject, and returns a client for the servers.
func shop(t *testing.T, servers []string, timeout string, subjects ...string) *client.Client {
	c, err := client.New(servers)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	rules := `{streams: {pay: {schema: {not: {type: string}}}}, sagas: {buy: {start: {stream: orders, type: placed},
  steps: [{name: pay, stream: pay, command: charge, compensation: refund, timeout: ` + timeout + `}]}}}`
	if _, err := c.ApplyRules(t.Context(), []byte(rules), client.ApplyOptions{}); err != nil {
		t.Fatal(err)
	}
	for _, subject := range subjects {
		start, _ := client.Event{Source: "/shop", Type: "placed", Subject: subject, Data: 7}.Encode()
		if _, err := c.Publish(t.Context(), "orders", []json.RawMessage{start}); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

func work(t *testing.T, c *client.Client, w client.Worker) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	w.Stream, w.Region = "pay", cmp.Or(w.Region, "a")
	running.Go(func() {
		if err := c.Work(ctx, w); !errors.Is(err, context.Canceled) {
			t.Errorf("the worker ended with %v", err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func awaitSaga(t *testing.T, c *client.Client, id, state string) (s client.Saga) {
	t.Helper()
	meshtest.Eventually(t, func() (err error) {
		s, err = c.Saga(t.Context(), "buy", id)
		if err == nil && s.State != state {
			err = fmt.Errorf("want %s, got %+v", state, s)
		}
		return err
	})
	return s
}

func TestOnlyAKnownFailureGoesUncompensated(t *testing.T) {
	c := shop(t, []string{meshtest.Start(t, "a").URL("a")}, "2s", "declined", "unknown", "against-schema", "huge", "paid")
	var keys sync.Map
	var reported atomic.Int64
	work(t, c, client.Worker{Concurrency: 4, OnError: func(error) { reported.Add(1) }, Handlers: map[string]client.Handler{
		"charge": func(_ context.Context, cmd client.Command) (any, error) {
			keys.Store(cmd.Subject, cmd.Key)
			switch cmd.Subject {
			case "declined":
				return nil, fmt.Errorf("%w: no funds", client.ErrFailed)
			case "unknown":
				return nil, errors.New("the bank hung up")
			case "against-schema":
				return "text", nil
			case "huge":
				return []string{strings.Repeat("x", 1<<20)}, nil
			}
			return cmd.Start, nil
		},
		"refund": func(_ context.Context, cmd client.Command) (any, error) {
			if key, _ := keys.Load(cmd.Subject); key != cmd.CommandKey || key == cmd.Key {
				t.Errorf("the charge had key %v, and the refund is %+v", key, cmd)
			}
			return true, nil
		},
	}})
	if s := awaitSaga(t, c, "paid", "completed"); string(s.Steps[0].Result) != "7" {
		t.Errorf("got %+v", s)
	}
	for id, refunded := range map[string]bool{"declined": false, "unknown": true, "against-schema": true, "huge": true} {
		if s := awaitSaga(t, c, id, "compensated"); (s.Steps[0].Compensations > 0) != refunded {
			t.Errorf("got %+v", s)
		}
	}
	if reported.Load() != 3 {
		t.Errorf("%d errors were reported, want 3", reported.Load())
	}
}

func TestACrashRepeatsOnlyTheCall(t *testing.T) {
	c := shop(t, []string{meshtest.Start(t, "a").URL("a")}, "1h", "1", "2")
	commands := func(q client.Query, want int) {
		t.Helper()
		meshtest.Eventually(t, func() error {
			page, err := c.Read(t.Context(), "pay", q)
			if err == nil && len(page.Events) != want {
				err = fmt.Errorf("want %d events, got %s", want, page.Events)
			}
			return err
		})
	}
	commands(client.Query{}, 2)
	var calls atomic.Int64
	w := client.Worker{Handlers: map[string]client.Handler{"charge": func(ctx context.Context, _ client.Command) (any, error) {
		if calls.Add(1) == 2 {
			<-ctx.Done()
		}
		return true, ctx.Err()
	}}}
	stop := work(t, c, w)
	commands(client.Query{Types: []string{"charge.done"}}, 1)
	meshtest.Eventually(t, func() error {
		if calls.Load() < 2 {
			return errors.New("the second call has not begun")
		}
		return nil
	})
	stop()
	work(t, c, w)
	awaitSaga(t, c, "1", "completed")
	awaitSaga(t, c, "2", "completed")
	commands(client.Query{Consumer: "worker.a", Types: []string{"charge"}}, 0)
	commands(client.Query{Types: []string{"charge.done"}}, 2)
	if calls.Load() != 4 {
		t.Errorf("%d calls, want each of the two twice", calls.Load())
	}
}

func TestAWorkerDoesNotFailOverToAnotherRegion(t *testing.T) {
	mesh := meshtest.Start(t, "a", "b")
	c := shop(t, []string{mesh.URL("a"), mesh.URL("b")}, "1h")
	if err := mesh.Stop("a"); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), meshtest.Patience)
	defer cancel()
	err := c.Work(ctx, client.Worker{Stream: "pay", Region: "a", Handlers: map[string]client.Handler{"charge": nil}})
	if refused, ok := errors.AsType[*client.Error](err); !ok || refused.Status != http.StatusMisdirectedRequest {
		t.Errorf("got %v", err)
	}
}

func TestAHungHandlerHoldsUpNoOther(t *testing.T) {
	c := shop(t, []string{meshtest.Start(t, "a").URL("a")}, "1h", "hangs", "next")
	var told atomic.Bool
	work(t, c, client.Worker{
		Timeout: 10 * time.Millisecond,
		OnError: func(err error) { told.Store(errors.Is(err, context.DeadlineExceeded)) },
		Handlers: map[string]client.Handler{"charge": func(ctx context.Context, cmd client.Command) (any, error) {
			if cmd.Subject == "hangs" {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return 1, nil
		}},
	})
	awaitSaga(t, c, "next", "completed")
	awaitSaga(t, c, "hangs", "running")
	if !told.Load() {
		t.Error("OnError was not told of the deadline")
	}
}

func TestTheHeirFinishesASagaOfARemovedRegion(t *testing.T) {
	mesh := meshtest.Start(t, "a", "b", "c")
	shop(t, []string{mesh.URL("c")}, "1h", "orphan")
	heir := shop(t, []string{mesh.URL("a")}, "1h")
	awaitSaga(t, heir, "orphan", "running")
	if err := mesh.Stop("c"); err != nil {
		t.Fatal(err)
	}
	if _, err := heir.RemoveRegions(t.Context(), client.Removal{Regions: []string{"c"}}, client.ChangeOptions{Timeout: time.Minute}); err != nil {
		t.Fatal(err)
	}
	work(t, heir, client.Worker{Handlers: map[string]client.Handler{"charge": func(_ context.Context, cmd client.Command) (any, error) { return cmd.Start, nil }}})
	if s := awaitSaga(t, heir, "orphan", "completed"); s.Home != "a" || s.Steps[0].Attempts != 1 || string(s.Steps[0].Result) != "7" {
		t.Errorf("it ended as %+v", s)
	}
}
