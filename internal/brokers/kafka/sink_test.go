package kafka

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"replicator/internal/brokers"
	"replicator/internal/brokers/brokertest"
)

func TestACrashBeforeTheCommitLeavesNeitherRecordsNorCursor(t *testing.T) {
	t.Parallel()
	topic, sent, ctx := brokertest.NewTopic(t, backend(t), 1), brokertest.Numbered(2), brokertest.Context(t)
	crashing := topic.Sink().(*sink)
	must(t, crashing.Send(ctx, sent[:1], "first"))
	must(t, crashing.client.BeginTransaction())
	must(t, crashing.client.ProduceSync(ctx, &kgo.Record{Value: sent[1].Payload}).FirstErr())
	must(t, crashing.cursors.commitInTransaction(ctx, crashing.client, crashing.name, "second"))
	must(t, crashing.Close())

	next := topic.Sink()
	if got := next.Cursor(); got != "first" {
		t.Fatalf("the cursor is %q", got)
	}
	must(t, next.Send(ctx, sent[1:], "second"))
	brokertest.Expect(t, topic.Source(), sent...)
}

func TestAFencedSinkStaysFenced(t *testing.T) {
	t.Parallel()
	topic, sent, ctx := brokertest.NewTopic(t, backend(t), 1), brokertest.Numbered(2), brokertest.Context(t)
	earlier := topic.Sink()
	later := topic.Sink()
	for range 3 {
		if err := earlier.Send(ctx, sent[1:], "stale"); err == nil || !strings.Contains(err.Error(), "taken over") {
			t.Fatalf("got %v", err)
		}
	}
	must(t, later.Send(ctx, sent[:1], "first"))
	brokertest.Expect(t, topic.Source(), sent[:1]...)
}

func TestKeysGoWhereJavaSendsThem(t *testing.T) {
	t.Parallel()
	// From BuiltInPartitioner.partitionForKey(key, 7) in kafka-clients 4.4.0.
	want := map[string]int{"": 2, "a": 5, "ab": 0, "abc": 4, "order-17": 6, "customer-4711": 6, "tenant/42": 4}
	topic := brokertest.NewTopic(t, backend(t), 7)
	var sent []brokers.Message
	for key := range want {
		sent = append(sent, brokers.Message{Key: []byte(key)})
	}
	topic.Send(sent...)
	for _, d := range brokertest.Drain(t, topic.Source(), len(want)) {
		if p := want[string(d.Key)]; !strings.Contains(d.Place, fmt.Sprintf(" partition %d ", p)) {
			t.Errorf("%q is at %s, want partition %d", d.Key, d.Place, p)
		}
	}
}

func TestTheTopicSetsTheLargestMessage(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 3<<20)
	_, _ = rand.Read(noise)
	roomy := brokertest.NewTopic(t, backend(t, "max.message.bytes=4000000"), 1)
	roomy.Send(brokers.Message{Payload: noise})
	brokertest.Expect(t, roomy.Source(), brokers.Message{Payload: noise})

	tight := brokertest.NewTopic(t, backend(t, "max.message.bytes=10000"), 1)
	var small []brokers.Message
	for i := range 30 {
		small = append(small, brokers.Message{Payload: noise[i*1000:][:1000]})
	}
	tight.Send(small...)
	if err := tight.Sink().Send(t.Context(), []brokers.Message{{Payload: noise[:10000]}}, "large"); !errors.Is(err, brokers.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	brokertest.Expect(t, tight.Source(), small...)
}

func TestARefusedTimeNamesTheSetting(t *testing.T) {
	t.Parallel()
	topic := brokertest.NewTopic(t, backend(t, "message.timestamp.after.max.ms=1000"), 1)
	err := topic.Sink().Send(t.Context(), []brokers.Message{{Time: time.Now().Add(time.Hour)}}, "early")
	if err == nil || !strings.Contains(err.Error(), "message.timestamp.after.max.ms") {
		t.Fatalf("got %v", err)
	}
}
