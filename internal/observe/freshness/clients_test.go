package freshness_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

func TestTheClientStoresItsFilterWithItsCursor(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "east", "west")
	east, west := at(t, m.URL("east")), at(t, m.URL("west"))
	start := east.read("orders", client.Query{}).Cursor
	east.read("orders", client.Query{After: west.publish("orders", "1", "placed").Cursor})
	taken := len(east.read("orders", client.Query{Shard: "1/2"}).Events)
	var many []string
	for i := range 100 {
		many = append(many, fmt.Sprint(strings.Repeat("t", 50), i))
	}
	for _, c := range []struct {
		query client.Query
		waits bool
	}{
		{client.Query{Consumer: "all"}, true},
		{client.Query{Consumer: "placed", Types: []string{"placed"}}, true},
		{client.Query{Consumer: "paid", Types: []string{"paid"}}, false},
		{client.Query{Consumer: "home", Home: true}, false},
		{client.Query{Consumer: "shard", Shard: fmt.Sprint(1-taken, "/2")}, false},
		{client.Query{Consumer: "more-types-than-are-kept", Types: many}, true},
	} {
		if err := east.SetConsumer(t.Context(), "orders", c.query, start); err != nil {
			t.Fatal(err)
		}
		if q := east.queue("consumer", "orders", c.query.Consumer); q.TimeInQueueSeconds > 0 != c.waits {
			t.Errorf("got %+v", q)
		}
	}
	if err := east.SetConsumer(t.Context(), "orders", client.Query{}, start); err == nil || !strings.Contains(err.Error(), "no Consumer") {
		t.Errorf("without a name: %v", err)
	}
}

func TestAWorkerIsNotBehindByEventsThatItDoesNotHandle(t *testing.T) {
	t.Parallel()
	east := at(t, meshtest.Start(t, "east").URL("east"))
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		done <- east.Work(ctx, client.Worker{Stream: "payments", Region: "east", OnError: func(error) {}, Handlers: map[string]client.Handler{
			"charge": func(context.Context, client.Command) (any, error) { return "ok", nil },
		}})
	}()
	east.publish("payments", "1", "charge")
	await(t, func() (any, bool) { _, err := east.Consumer(ctx, "payments", "worker.east"); return err, err == nil })
	stop()
	if err := <-done; err != nil && !errors.Is(err, context.Canceled) {
		t.Fatalf("the worker ended with %v", err)
	}
	east.publish("payments", "2", "charge.done")
	east.wantEmpty("consumer", "payments", "worker.east")
	east.publish("payments", "3", "charge")
	east.awaitGrowth("consumer", "payments", "worker.east", "last set")
}
