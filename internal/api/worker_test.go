package api_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"replicator/client"
	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

func TestAWorkerNeedsOnlyItsOwnStream(t *testing.T) {
	t.Parallel()
	m, _ := startGuarded(t, "a")
	base := m.URL("a")
	decoded[any](t, as(t, "admin", "PUT", base+"/v1/rules", "sagas: {s: {start: {stream: orders, type: t}, steps: [{name: one, stream: mine, command: do, timeout: 1h}]}}"))
	decoded[any](t, as(t, "write", "POST", feedOf(base, "orders"), cloudEvent("1", `"subject":"o"`)))
	c, err := client.New([]string{base}, client.WithToken("mine"))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	ctx, stop := context.WithCancel(t.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	working.Go(func() {
		do := func(context.Context, client.Command) (any, error) { return "done", nil }
		err := c.Work(ctx, client.Worker{Stream: "mine", Region: "a", Handlers: map[string]client.Handler{"do": do}})
		if ctx.Err() == nil {
			t.Errorf("the worker stopped: %v", err)
		}
	})
	meshtest.Eventually(t, func() error {
		if a := as(t, "mine", "GET", base+"/v1/streams/mine/consumers/worker.a", ""); a.status != 200 {
			return fmt.Errorf("the worker's consumer: %s", a.body)
		}
		if s := decoded[wire.Saga](t, as(t, "read", "GET", base+"/v1/sagas/s/o", "")); s.State != "completed" {
			return fmt.Errorf("the saga is %s", s.State)
		}
		return nil
	})
}
