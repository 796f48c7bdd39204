package brokertest

import (
	"context"
	"testing"
	"time"

	"replicator/internal/brokers"
)

func redelivery(t *testing.T, on Backend) {
	topic, sent := NewTopic(t, on, 1), Numbered(30)
	topic.Send(sent[:20]...)
	source := topic.Source()
	first := Expect(t, source, sent[:20]...)
	Must(t, source.Close())

	source = topic.Source()
	for i, again := range Expect(t, source, sent[:20]...) {
		if again.Identity != first[i].Identity {
			t.Fatalf("%s came again as %s", first[i].Identity, again.Identity)
		}
	}
	// These may have reached the client, but Fetch has not returned them.
	topic.Send(sent[20:]...)
	Must(t, source.Ack(Context(t)))
	Must(t, source.Close())
	Expect(t, topic.Source(), sent[20:]...)
	Expect(t, topic.subscribe("other", nil), sent...)
}

func identities(t *testing.T, on Backend) {
	topic, sent, seen := NewTopic(t, on, 2), Numbered(32), map[string]bool{}
	fill := func() {
		topic.Send(sent...)
		source := topic.Source()
		for _, d := range Drain(t, source, len(sent)) {
			seen[d.Identity] = true
		}
		Must(t, source.Ack(Context(t)))
		Must(t, source.Close())
	}
	fill()
	on.Delete(t, topic.Name)
	on.Create(t, topic.Name, 2)
	fill()
	if len(seen) != 2*len(sent) {
		t.Fatalf("%d messages have %d identities", 2*len(sent), len(seen))
	}
}

func partitions(t *testing.T, on Backend) {
	topic, sent := NewTopic(t, on, 3), Numbered(64)
	topic.Send(sent...)
	Drain(t, topic.subscribe("whole", nil), len(sent))
	sources := []brokers.Source{topic.Source(0, 2), topic.Source(1)}
	owners, count := map[string]int{}, 0
	for i, source := range sources {
		for _, d := range Drain(t, source, 1) {
			if owner, ok := owners[string(d.Key)]; ok && owner != i {
				t.Fatalf("both sources got %s", d.Key)
			}
			owners[string(d.Key)] = i
			count++
		}
	}
	if count != len(sent) {
		t.Fatalf("the sources got %d messages together, want %d", count, len(sent))
	}
	Must(t, sources[0].Ack(Context(t)))
	for _, source := range sources {
		Must(t, source.Close())
	}
	Expect(t, topic.Source(0, 2))
	Drain(t, topic.Source(1), 1)
	if _, err := on.Broker.Subscribe(Context(t), brokers.Subscription{Topic: topic.Name, Name: "beyond", Partitions: []int{3}}); err == nil {
		t.Error("a partition that does not exist was opened")
	}
}

func laterPartitions(t *testing.T, on Backend) {
	if on.Grow == nil {
		t.Skip("the back end does not say how to add partitions")
	}
	topic, sent := NewTopic(t, on, 2), Numbered(64)
	source := topic.Source()
	Expect(t, source)
	on.Grow(t, topic.Name, 4)
	topic.Send(sent...)
	Drain(t, topic.subscribe("new", []int{2, 3}), 1)
	Drain(t, topic.subscribe("whole", nil), len(sent))
	if got := Drain(t, source, 0); len(got) != len(sent) {
		t.Fatalf("the end was reached after %d messages of %d", len(got), len(sent))
	}
}

func end(t *testing.T, on Backend) {
	topic, sent := NewTopic(t, on, 1), Numbered(100)
	source := topic.Source()
	Expect(t, source)
	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if got, err := source.Fetch(brief, 1<<20); len(got) > 0 || err != nil {
		t.Fatalf("an empty topic gave %d messages and %v", len(got), err)
	}

	for i := range sent {
		sent[i].Payload = append(sent[i].Payload, make([]byte, 1000)...)
	}
	topic.Send(sent...)
	Drain(t, topic.subscribe("other", nil), len(sent))
	ctx := Context(t)
	reached, err := source.End(ctx)
	Must(t, err)
	for count := 0; count < len(sent); {
		if reached() {
			t.Fatalf("the end was reached after %d messages of %d", count, len(sent))
		}
		got, err := source.Fetch(ctx, 10_000)
		Must(t, err)
		if len(got) == 0 || len(got) > 20 {
			t.Fatalf("a fetch of 10 kB gave %d messages of 1 kB", len(got))
		}
		count += len(got)
	}
	Expect(t, source)
	if !reached() {
		t.Error("the end was not reached after all messages")
	}
}
