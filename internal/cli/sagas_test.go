package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

func TestAStuckSagaIsShownAndGoesOnAfterARetry(t *testing.T) {
	server := meshtest.Start(t, "a").URL("a")
	c, err := client.New([]string{server})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	const rules = `sagas: {buy: {start: {stream: orders, type: placed}, steps: [{name: pay, stream: pay, command: charge, compensation: refund, timeout: 20ms}]}}`
	if _, err := c.ApplyRules(t.Context(), []byte(rules), client.ApplyOptions{}); err != nil {
		t.Fatal(err)
	}
	const id = "eu/1"
	start, _ := client.Event{Source: "/shop", Type: "placed", Subject: id}.Encode()
	if _, err := c.Publish(t.Context(), "orders", []json.RawMessage{start}); err != nil {
		t.Fatal(err)
	}
	run := func(status int, args ...string) string {
		t.Helper()
		stdout, stderr := invoke(t, status, append([]string{"sagas", "--server", server}, args...)...)
		if strings.Contains(stdout+stderr, "\u009b") {
			t.Errorf("%q printed %q", args, stdout+stderr)
		}
		return stdout + stderr
	}
	await := func(state string, refunds int) {
		t.Helper()
		meshtest.Eventually(t, func() error {
			if s, err := c.Saga(t.Context(), "buy", id); err != nil || s.State != state || s.Steps[0].Compensations < refunds {
				return fmt.Errorf("got %+v: %w", s, err)
			}
			return nil
		})
	}
	await("stuck", 10)
	mustContain(t, run(0, "list", "--state", "stuck"), "buy", "eu/1", "10 attempts")
	listed, note := invoke(t, 0, "sagas", "list", "buy", "--state", "running", "--server", server)
	if listed != "" || !strings.Contains(note, "running") {
		t.Errorf("with none running, list printed %q and %q", listed, note)
	}
	mustContain(t, run(0, "list", "--prefix", "eu/"), "eu/1")
	if listed := run(0, "list", "--prefix", "us/"); strings.Contains(listed, "eu/1") {
		t.Errorf("another prefix lists %q", listed)
	}
	shown := run(0, "show", "buy", id)
	mustHaveValue(t, shown, "State", "stuck")
	mustContain(t, shown, "pay timed out", "refund", "pay (attempt 10)")
	if run(0, "retry", "buy", id) == "" {
		t.Error("retry printed no confirmation")
	}
	await("stuck", 20)
	mustContain(t, run(0, "retry", "buy", "--all", "--json"), `{"retried":1}`)
	await("stuck", 30)
	mustContain(t, run(2, "retry", "buy", id, "--all"), "--all")

	var worker sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer worker.Wait()
	defer stop()
	worker.Go(func() {
		_ = c.Work(ctx, client.Worker{Stream: "pay", Region: "a", Handlers: map[string]client.Handler{
			"refund": func(context.Context, client.Command) (any, error) { return "receipt\u009b", nil },
		}})
	})
	await("compensated", 30)
	mustContain(t, run(0, "retry", "buy", "--all", "--json"), `{"retried":0}`)
	mustContain(t, run(0, "show", "buy", id), "refund.done", "receipt")
	mustContain(t, run(0, "show", "buy", id, "--json"), `"state":"compensated"`)
	mustReportStatus(t, run(1, "retry", "buy", id), http.StatusConflict, "stuck")
	mustReportStatus(t, run(1, "show", "buy", "other"), http.StatusNotFound, "other")
	mustContain(t, run(2, "show", "buy"), "`sagas list`")
	mustContain(t, run(2, "list", "--state", "done"), `"done"`, strings.Join(sagaStates, ", "))
}

func TestAnAnswerByHandAdvancesASagaOnce(t *testing.T) {
	server := meshtest.Start(t, "a").URL("a")
	run := func(status int, args ...string) string {
		t.Helper()
		stdout, stderr := invoke(t, status, append(args, "--server", server)...)
		return stdout + stderr
	}
	await := func(want string) {
		t.Helper()
		meshtest.Eventually(t, func() error {
			var out strings.Builder
			Run(t.Context(), []string{"sagas", "show", "buy", "1", "--server", server}, nil, &out, &out)
			if !strings.Contains(out.String(), want) {
				return fmt.Errorf("no %s in %s", want, &out)
			}
			return nil
		})
	}
	// A calendar window's rule comes without its zone's data.
	run(0, "apply", fileToPublish(t, `
windows: {w: {stream: orders, calendar: {unit: month, zone: America/Sao_Paulo}, aggregates: {n: count}}}
sagas: {buy: {start: {stream: orders, type: placed}, steps: [
  {name: pay, stream: money, command: charge, compensation: refund, timeout: 1h}, {name: send, stream: post, command: ship, timeout: 1h}]}}`))
	run(0, "publish", "orders", fileToPublish(t, `{"total": 1}`), "--type", "placed", "--subject", "1")
	await("charge")
	mustContain(t, run(1, "sagas", "answer", "buy", "1", "ship.done"), "no ship", "charge")
	mustContain(t, run(2, "sagas", "answer", "buy", "1", "charge"), ".done or .failed")
	mustContain(t, run(0, "sagas", "answer", "buy", "1", "charge.done", "--data", `{"receipt": 12345678901234567890}`), "money")
	repeated, _ := invokeJSON[client.Receipt](t, 0, "sagas", "answer", "buy", "1", "charge.done", "--server", server)
	if repeated.Accepted != 0 || repeated.Duplicates != 1 {
		t.Errorf("a repeated answer gave %+v", repeated)
	}
	if text := run(0, "sagas", "answer", "buy", "1", "charge.done"); text == "" || strings.Contains(text, "money") {
		t.Errorf("a repeated answer printed %q, and not that it was a repeat", text)
	}
	await("ship")
	mustContain(t, run(0, "sagas", "answer", "buy", "1", "ship.failed"), "post")
	await("refund")
	run(0, "sagas", "answer", "buy", "1", "refund.done")
	await("State:   compensated")
	await("12345678901234567890")
}
