package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

var payers = client.GroupRef{Stream: "pay", Name: "payers"}

func charging(h client.Handler) map[string]client.Handler {
	return map[string]client.Handler{"charge": h}
}

func succeed(context.Context, client.Command) (any, error) { return true, nil }

func TestACrashedWorkerAndAPoisonOrderCostNoGoodOrder(t *testing.T) {
	var orders []string
	for i := range 30 {
		orders = append(orders, fmt.Sprint("good-", i))
	}
	c := shop(t, []string{meshtest.Start(t, "a").URL("a")}, "1h", append(orders, "poison")...)
	w := client.Worker{Group: "payers", Concurrency: 10, OnError: func(error) {}, GroupSettings: client.GroupSettings{Lease: "1s", MaxDeliveries: 4}}
	var inHand sync.WaitGroup
	inHand.Add(w.Concurrency)
	w.Handlers = charging(func(ctx context.Context, _ client.Command) (any, error) {
		inHand.Done()
		<-ctx.Done()
		return nil, ctx.Err()
	})
	crash := work(t, c, w)
	inHand.Wait()
	crash()

	var mended atomic.Bool
	w.Handlers = charging(func(_ context.Context, cmd client.Command) (any, error) {
		if cmd.Subject == "poison" && !mended.Load() {
			return nil, errors.New("cannot read the order")
		}
		return true, nil
	})
	work(t, c, w)
	work(t, c, w)
	for _, id := range orders {
		if s := awaitSaga(t, c, id, "completed"); s.Steps[0].Attempts != 1 {
			t.Errorf("got %+v", s)
		}
	}
	meshtest.Eventually(t, func() error {
		page, err := c.DeadLetters(t.Context(), payers, "", 0)
		if err == nil && (len(page.DeadLetters) != 1 || !strings.Contains(string(page.DeadLetters[0].Event), "poison")) {
			err = fmt.Errorf("the dead letters are %+v", page)
		}
		return err
	})
	mended.Store(true)
	if _, err := c.Resend(t.Context(), payers, client.Resend{All: true}); err != nil {
		t.Fatal(err)
	}
	awaitSaga(t, c, "poison", "completed")
}

func TestAWorkerExtendsALeaseWhileItsCallRuns(t *testing.T) {
	var extends atomic.Int64
	var delivered atomic.Bool
	nacked := make(chan string, 1)
	c := scripted(t, func(action, body string) string {
		switch action {
		case "payers":
			return `{"name": "payers", "lease": "30ms"}`
		case "receive":
			if delivered.Swap(true) {
				return `{"deliveries": []}`
			}
			return `{"deliveries": [{"receipt": "r1", "attempt": 3, "event": {"id": "1", "type": "charge", "data": {"saga": "buy", "key": "k"}}}]}`
		case "extend":
			extends.Add(int64(strings.Count(body, "r1")))
		case "nack":
			nacked <- body
		default:
			t.Errorf("the worker sent %s %s", action, body)
		}
		return `{"expired": []}`
	})
	work(t, c, client.Worker{Group: "payers", OnError: func(error) {}, Handlers: charging(func(ctx context.Context, _ client.Command) (any, error) {
		for extends.Load() < 5 && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		return nil, errors.New("the bank hung up")
	})})
	if got, want := <-nacked, `{"receipts":["r1"],"delay":"1s","reason":"the bank hung up"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestACallThatIgnoresItsTimeoutLosesItsLease(t *testing.T) {
	c := shop(t, []string{meshtest.Start(t, "a").URL("a")}, "1h", "hangs")
	var calls atomic.Int64
	work(t, c, client.Worker{
		Group: "payers", GroupSettings: client.GroupSettings{Lease: "100ms", MaxDeliveries: 1000}, Concurrency: 2, Timeout: 50 * time.Millisecond,
		Handlers: charging(func(context.Context, client.Command) (any, error) {
			if calls.Add(1) == 1 {
				<-t.Context().Done()
			}
			return true, nil
		}),
	})
	awaitSaga(t, c, "hangs", "completed")
}

func TestAWorkerTakesNoMoreWhileItHasACommandThatMayKillIt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var receives, acks atomic.Int32
	c := scripted(t, func(action, _ string) string {
		switch action {
		case "receive":
			if receives.Add(1) == 1 {
				return `{"deliveries": [{"receipt": "r", "attempt": 3, "alone": true,
					"event": {"id": "1", "type": "charge", "data": {"saga": "s", "step": "pay", "attempt": 1, "key": "k"}}}]}`
			}
			if acks.Load() == 0 {
				t.Error("it received again before the acknowledgement")
			}
			cancel()
			return `{"deliveries": []}`
		case "events":
			return `{"accepted": 1, "cursor": "c"}`
		case "ack":
			acks.Add(1)
			return `{"expired": []}`
		}
		return `{"stream": "payments", "name": "g", "region": "a", "lease": "1h"}`
	})
	err := c.Work(ctx, client.Worker{Stream: "payments", Region: "a", Group: "g", Concurrency: 2, Handlers: map[string]client.Handler{"charge": succeed}})
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestADeclinedStepIsNotTriedAgain(t *testing.T) {
	c := shop(t, []string{meshtest.Start(t, "a").URL("a")}, "1h, retries: 1", "declined", "failed")
	work(t, c, client.Worker{Group: "payers", Handlers: charging(func(_ context.Context, cmd client.Command) (any, error) {
		return nil, fmt.Errorf("no funds: %w", map[string]error{"declined": client.ErrDeclined, "failed": client.ErrFailed}[cmd.Subject])
	})})
	for id, attempts := range map[string]int{"declined": 1, "failed": 2} {
		if s := awaitSaga(t, c, id, "compensated"); s.Steps[0].Attempts != attempts {
			t.Errorf("got %+v", s)
		}
	}
}

// The heir's worker has passed over the lost region's commands by the time of the removal, as in the runbook.
func TestTheCommandsThatALostRegionLeftAreRunAtItsHeir(t *testing.T) {
	for name, w := range map[string]client.Worker{"group": {Group: "payers"}, "cursor": {}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			mesh := meshtest.Start(t, "a", "b", "c")
			lost, heir := shop(t, []string{mesh.URL("c")}, "1h", "done"), shop(t, []string{mesh.URL("a")}, "1h")
			w.Handlers, w.Region = charging(succeed), "c"
			stop := work(t, lost, w)
			awaitSaga(t, heir, "done", "completed")
			stop()
			shop(t, []string{mesh.URL("c")}, "1h", "orphan")
			meshtest.Eventually(t, func() error {
				page, err := heir.Read(t.Context(), "pay", client.Query{Types: []string{"charge"}})
				if err == nil && len(page.Events) != 2 {
					err = fmt.Errorf("the heir has the commands %s", page.Events)
				}
				return err
			})
			w.Region = "a"
			work(t, heir, w)
			shop(t, []string{mesh.URL("a")}, "1h", "own")
			awaitSaga(t, heir, "own", "completed")

			if err := mesh.Stop("c"); err != nil {
				t.Fatal(err)
			}
			if _, err := heir.RemoveRegions(t.Context(), client.Removal{Regions: []string{"c"}}, client.ChangeOptions{Timeout: time.Minute}); err != nil {
				t.Fatal(err)
			}
			if w.Group == "" {
				w.HomeOf = "c"
				work(t, heir, w)
			}
			if s := awaitSaga(t, heir, "orphan", "completed"); s.Steps[0].Attempts != 1 {
				t.Errorf("it ended as %+v", s)
			}
		})
	}
}

// scripted returns a client of a server that answers by the last part of a call's path.
func scripted(t *testing.T, answer func(action, body string) string) *client.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, answer(path.Base(r.URL.Path), string(body)))
	}))
	t.Cleanup(server.Close)
	c, err := client.New([]string{server.URL})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}
