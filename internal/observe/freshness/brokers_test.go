package freshness_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"replicator/internal/brokers"
	"replicator/internal/brokers/brokertest"
	"replicator/internal/config"
	"replicator/internal/node"
	"replicator/internal/node/localmesh"
	"replicator/internal/node/localmesh/meshtest"
)

func withBroker(t *testing.T, b brokers.Broker, sources []config.Source, sinks ...config.Sink) *localmesh.Mesh {
	return meshtest.StartTuned(t, func(o *node.Options) {
		o.Config.Brokers = []config.Broker{{Kind: config.Kafka, Sources: sources, Sinks: sinks}}
		o.Seams.Broker = func(config.Broker) brokers.Broker { return b }
	}, "east")
}

// pausable hands out no messages while it is paused, but says where the topic ends.
type pausable struct {
	brokers.Broker
	paused atomic.Bool
}

type pausableSource struct {
	brokers.Source
	paused *atomic.Bool
}

func (p *pausable) Subscribe(ctx context.Context, s brokers.Subscription) (brokers.Source, error) {
	in, err := p.Broker.Subscribe(ctx, s)
	return pausableSource{in, &p.paused}, err
}

func (p pausableSource) Fetch(ctx context.Context, maxBytes int) ([]brokers.Delivery, error) {
	if p.paused.Load() {
		<-ctx.Done()
		return nil, nil
	}
	return p.Source.Fetch(ctx, maxBytes)
}

func TestASourceIsStaleWhileItLagsOrCannotHearItsBroker(t *testing.T) {
	t.Parallel()
	memory := brokertest.NewMemory()
	memory.Publish("in", brokers.Message{Payload: []byte("1")})
	b := &pausable{Broker: memory}
	b.paused.Store(true)
	m := withBroker(t, b, []config.Source{{Topic: "in", Stream: "orders", Subscription: "s"}})
	east := at(t, m.URL("east"))
	east.awaitGrowth("source", "orders", "kafka:in", "reading the topic's backlog")
	b.paused.Store(false)
	east.awaitEmpty("source", "orders", "kafka:in")
	await(t, func() (any, bool) {
		s := east.status().Sources
		return s, s[0].Accepted == 1 && s[0].State == "up"
	})

	memory.SetDown(true)
	downAt := time.Now()
	east.awaitGrowth("source", "orders", "kafka:in", "the broker cannot be heard")
	// By now the lease is in the journal.
	await(t, func() (any, bool) {
		q := east.queue("source", "orders", "kafka:in")
		return q, q.TimeInQueueSeconds > 3
	})
	if err := m.Restart("east"); err != nil {
		t.Fatal(err)
	}
	east = at(t, m.URL("east"))
	await(t, func() (any, bool) { s := east.status().Sources; return s, s[0].State == "down" })
	if least, q := time.Since(downAt).Truncate(time.Millisecond), east.queue("source", "orders", "kafka:in"); q.TimeInQueueSeconds < least.Seconds() {
		t.Errorf("the broker has been down for %s, and got %+v", least, q)
	}
	memory.SetDown(false)
	east.awaitEmpty("source", "orders", "kafka:in")
}

func TestASinkIsStaleOnlyWhileSomethingWaitsForIt(t *testing.T) {
	t.Parallel()
	b := brokertest.NewMemory()
	east := at(t, withBroker(t, b, nil, config.Sink{Topic: "out", Stream: "orders"}).URL("east"))
	east.publish("orders", "1", "t")
	east.awaitEmpty("sink", "orders", "kafka:out")
	b.SetDown(true)
	await(t, func() (any, bool) { s := east.status().Sinks; return s, s[0].State == "down" })
	east.wantEmpty("sink", "orders", "kafka:out")
	east.publish("orders", "2", "t")
	east.awaitGrowth("sink", "orders", "kafka:out", "the broker cannot be heard")
	b.SetDown(false)
	east.awaitEmpty("sink", "orders", "kafka:out")
	if sent, consumers := b.Messages("out"), east.queues("kind=consumer").Queues; len(sent) != 2 || len(consumers) != 0 {
		t.Errorf("%d sent, and the consumers %+v", len(sent), consumers)
	}
}
