package brokertest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"replicator/internal/brokers"
)

// Backend is what the suite needs of a broker.
type Backend struct {
	Broker brokers.Broker
	// At returns a broker of this kind at a host:port where none answers.
	At func(address string) brokers.Broker
	// Create makes a topic, and Delete removes it with its subscriptions.
	Create func(t *testing.T, topic string, partitions int)
	Delete func(t *testing.T, topic string)
	// Grow raises a topic's number of partitions.
	Grow func(t *testing.T, topic string, partitions int)
	// Headers is set if properties keep their order, repeated names, nil and any bytes.
	Headers bool
}

// Run checks the contract of package brokers. Sources and sinks must tolerate a second Close.
func Run(t *testing.T, on Backend) {
	for name, test := range map[string]func(*testing.T, Backend){
		"round trip":       roundTrip,
		"order in a key":   orderInKey,
		"redelivery":       redelivery,
		"identities":       identities,
		"partitions":       partitions,
		"later partitions": laterPartitions,
		"end":              end,
		"cursor":           cursor,
		"fencing":          fencing,
		"ping":             ping,
		"too large":        tooLarge,
		"unreachable":      unreachable,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, on)
		})
	}
}

func roundTrip(t *testing.T, on Backend) {
	at := time.Date(2023, 11, 16, 18, 15, 46, 680e6, time.UTC)
	sent := []brokers.Message{
		{Key: []byte("clé"), Payload: []byte{0, 0xff, '\n'}, Time: at, Properties: []brokers.Property{
			{Name: "a", Value: []byte("Zürich")}, {Name: "b", Value: []byte{}},
		}},
		{Key: []byte{0xff, 0}, Payload: []byte{}, Time: at},
		{Key: []byte("tombstone"), Time: at},
		{Payload: []byte("no key"), Time: at.Add(-time.Hour)},
		{Key: []byte{}, Payload: []byte("empty key"), Time: at},
	}
	if on.Headers {
		sent = append(sent, brokers.Message{Time: at, Properties: []brokers.Property{
			{Name: "z", Value: []byte{0xff}}, {Name: "a"}, {Name: "z", Value: []byte("again")},
		}})
	}
	topic := NewTopic(t, on, 1)
	topic.Send(sent...)
	for i, got := range Expect(t, topic.Source(), sent...) {
		got.Time = got.Time.UTC()
		if len(got.Properties) == 0 {
			got.Properties = nil
		}
		if !reflect.DeepEqual(got.Message, sent[i]) {
			t.Errorf("got  %#v\nwant %#v", got.Message, sent[i])
		}
		if !strings.Contains(got.Place, topic.Name) || got.Stored.IsZero() || got.Copied {
			t.Errorf("place %q, stored %v, copied %v", got.Place, got.Stored, got.Copied)
		}
	}
}

func orderInKey(t *testing.T, on Backend) {
	topic, sent := NewTopic(t, on, 3), Numbered(2000)
	topic.Send(sent[:1000]...)
	topic.Send(sent[1000:]...)
	got := Drain(t, topic.Source(), len(sent))
	if len(got) != len(sent) {
		t.Fatalf("got %d messages, want %d", len(got), len(sent))
	}
	last := map[string][]byte{}
	for _, d := range got {
		if bytes.Compare(d.Payload, last[string(d.Key)]) <= 0 {
			t.Fatalf("%s has %s after %s", d.Key, d.Payload, last[string(d.Key)])
		}
		last[string(d.Key)] = d.Payload
	}
}

func cursor(t *testing.T, on Backend) {
	topic, sent := NewTopic(t, on, 3), Numbered(20)
	sink := topic.Sink()
	if got := sink.Cursor(); got != "" {
		t.Fatalf("a new producer has the cursor %q", got)
	}
	Must(t, sink.Send(Context(t), sent[:19], "first"))
	Must(t, sink.Send(Context(t), sent[19:], "second"))
	Must(t, sink.Close())
	if got := topic.Sink().Cursor(); got != "second" {
		t.Errorf("the cursor is %q after reopening", got)
	}
	if got := topic.produce("other").Cursor(); got != "" {
		t.Errorf("another producer has the cursor %q", got)
	}
}

func fencing(t *testing.T, on Backend) {
	topic, sent := NewTopic(t, on, 1), Numbered(3)
	earlier := topic.Sink()
	Must(t, earlier.Send(Context(t), sent[:1], "first"))
	later := topic.Sink()
	if ctx := Context(t); earlier.Send(ctx, sent[2:], "stale") == nil || ctx.Err() != nil {
		t.Fatal("the earlier writer was not refused")
	}
	Must(t, later.Send(Context(t), sent[1:2], "second"))
	Expect(t, topic.Source(), sent[:2]...)
}

func ping(t *testing.T, on Backend) {
	topic, sent, ctx := NewTopic(t, on, 1), Numbered(1), Context(t)
	sink := topic.Sink()
	Must(t, sink.Ping(ctx))
	Must(t, sink.Send(ctx, sent, "first"))
	Must(t, sink.Ping(ctx))
	source := topic.Source()
	Expect(t, source, sent...)
	Must(t, source.Close())
	on.Delete(t, topic.Name)
	var err error
	for err == nil && ctx.Err() == nil {
		err = sink.Ping(ctx)
	}
	if ctx.Err() != nil {
		t.Error("no ping noticed that the topic is gone")
	}
}

func tooLarge(t *testing.T, on Backend) {
	topic, huge := NewTopic(t, on, 1), make([]byte, 6<<20)
	_, _ = rand.Read(huge)
	sink := topic.Sink()
	if err := sink.Send(Context(t), []brokers.Message{{Payload: huge}}, "huge"); !errors.Is(err, brokers.ErrTooLarge) {
		t.Fatalf("got %v, want ErrTooLarge", err)
	}
	_ = sink.Close()
	sink = topic.Sink()
	if got := sink.Cursor(); got != "" {
		t.Fatalf("a refused send left the cursor %q", got)
	}
	large := brokers.Message{Payload: huge[:900<<10]}
	Must(t, sink.Send(Context(t), []brokers.Message{large}, "large"))
	Expect(t, topic.Source(), large)
}

func unreachable(t *testing.T, on Backend) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	var hangingUp sync.WaitGroup
	defer hangingUp.Wait()
	defer listener.Close()
	hangingUp.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	})
	absent := on.At(listener.Addr().String())
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if _, err := absent.Subscribe(ctx, brokers.Subscription{Topic: "any", Name: "reader"}); err == nil {
		t.Error("a source was opened")
	}
	ctx, cancel = context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if _, err := absent.Produce(ctx, brokers.Producer{Topic: "any", Name: "writer"}); err == nil {
		t.Error("a sink was opened")
	}
}
