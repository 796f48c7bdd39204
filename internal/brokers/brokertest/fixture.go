package brokertest

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"replicator/internal/brokers"
)

// waitLimit bounds every wait for something that must happen.
const waitLimit = time.Minute

// Topic is one test's own topic. Its methods fail the test on an error, and what they
// open is closed when the test ends.
type Topic struct {
	Name string
	t    *testing.T
	on   Backend
}

// NewTopic creates a topic with a name that no other has.
func NewTopic(t *testing.T, on Backend, partitions int) Topic {
	t.Helper()
	name := "test-" + strings.ToLower(rand.Text())
	on.Create(t, name, partitions)
	return Topic{name, t, on}
}

// Context ends with the test, or when it has waited too long.
func Context(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	t.Cleanup(cancel)
	return ctx
}

// Must fails the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Source opens the topic's one subscription.
func (p Topic) Source(partitions ...int) brokers.Source {
	p.t.Helper()
	return p.subscribe("reader", partitions)
}

func (p Topic) subscribe(name string, partitions []int) brokers.Source {
	p.t.Helper()
	source, err := p.on.Broker.Subscribe(Context(p.t), brokers.Subscription{Topic: p.Name, Name: name + "-" + p.Name, Partitions: partitions})
	Must(p.t, err)
	p.t.Cleanup(func() { _ = source.Close() })
	return source
}

// Sink opens a producer whose name is the same each time.
func (p Topic) Sink() brokers.Sink {
	p.t.Helper()
	return p.produce("writer")
}

func (p Topic) produce(name string) brokers.Sink {
	p.t.Helper()
	sink, err := p.on.Broker.Produce(Context(p.t), brokers.Producer{Topic: p.Name, Name: name + "-" + p.Name})
	Must(p.t, err)
	p.t.Cleanup(func() { _ = sink.Close() })
	return sink
}

// Send stores messages through a producer of their own.
func (p Topic) Send(messages ...brokers.Message) {
	p.t.Helper()
	sink := p.produce(rand.Text())
	Must(p.t, sink.Send(Context(p.t), messages, "sent"))
	Must(p.t, sink.Close())
}

// Drain fetches all that the source's partitions hold. It first waits for atLeast
// messages, since a broker may show a stored message a little later.
func Drain(t *testing.T, source brokers.Source, atLeast int) (all []brokers.Delivery) {
	t.Helper()
	ctx := Context(t)
	fetchUntil := func(done func() bool) {
		t.Helper()
		for !done() {
			if ctx.Err() != nil {
				t.Fatalf("the end was not reached after %d messages (expected %d)", len(all), atLeast)
			}
			brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
			deliveries, err := source.Fetch(brief, 1<<20)
			cancel()
			Must(t, err)
			all = append(all, deliveries...)
		}
	}
	fetchUntil(func() bool { return len(all) >= atLeast })
	reached, err := source.End(ctx)
	Must(t, err)
	fetchUntil(reached)
	return all
}

// Expect drains the source, and fails unless it gives just these payloads in this order.
func Expect(t *testing.T, source brokers.Source, want ...brokers.Message) []brokers.Delivery {
	t.Helper()
	got := Drain(t, source, len(want))
	if len(got) != len(want) {
		t.Fatalf("got %d messages, want %d", len(got), len(want))
	}
	for i := range got {
		if string(got[i].Payload) != string(want[i].Payload) {
			t.Fatalf("message %d is %.40q, want %.40q", i, got[i].Payload, want[i].Payload)
		}
	}
	return got
}

// Numbered returns messages over 16 keys, whose payloads sort in their order.
func Numbered(count int) []brokers.Message {
	messages := make([]brokers.Message, count)
	for i := range messages {
		messages[i] = brokers.Message{Key: fmt.Appendf(nil, "key-%d", i%16), Payload: fmt.Appendf(nil, "%08d", i)}
	}
	return messages
}
