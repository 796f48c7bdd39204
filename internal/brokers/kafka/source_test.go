package kafka

import (
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"replicator/internal/brokers"
	"replicator/internal/brokers/brokertest"
)

// begin leaves a record in an open transaction.
func begin(t *testing.T, topic string, value []byte) *kgo.Client {
	t.Helper()
	c := client(t, kgo.TransactionalID(rand.Text()))
	must(t, c.BeginTransaction())
	must(t, c.ProduceSync(brokertest.Context(t), &kgo.Record{Topic: topic, Value: value}).FirstErr())
	return c
}

// produce stores messages outside any transaction.
func produce(t *testing.T, topic string, messages ...brokers.Message) {
	t.Helper()
	c := client(t)
	for _, m := range messages {
		must(t, c.ProduceSync(brokertest.Context(t), &kgo.Record{Topic: topic, Key: m.Key, Value: m.Payload, Timestamp: m.Time}).FirstErr())
	}
}

func deleteBefore(t *testing.T, topic string, offset int64) {
	t.Helper()
	request := kmsg.NewPtrDeleteRecordsRequest()
	request.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: offset}}}}
	must(t, kerr.ErrorForCode(ask[*kmsg.DeleteRecordsResponse](t, request).Topics[0].Partitions[0].ErrorCode))
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	ctx := brokertest.Context(t)
	for !done() {
		select {
		case <-ctx.Done():
			t.Fatalf("timed out before %s", what)
		case <-time.After(retryPause):
		}
	}
}

func TestAnOpenTransactionHoldsBackTheEnd(t *testing.T) {
	t.Parallel()
	topic, sent := brokertest.NewTopic(t, backend(t), 1), brokertest.Numbered(1)
	open := begin(t, topic.Name, []byte("aborted"))
	produce(t, topic.Name, sent...)
	source := topic.Source()
	reached, err := source.End(t.Context())
	must(t, err)
	if reached() {
		t.Fatal("the end was reached while a message waits")
	}
	must(t, open.EndTransaction(t.Context(), kgo.TryAbort))
	brokertest.Expect(t, source, sent...)
}

func TestBatchesWithNoRecordCountTowardsTheEnd(t *testing.T) {
	t.Parallel()
	topic, large := brokertest.NewTopic(t, backend(t), 1), make([]byte, 100<<10)
	_, _ = rand.Read(large)
	open := begin(t, topic.Name, large)
	source := topic.Source()
	reached, err := source.End(t.Context())
	must(t, err)
	must(t, open.EndTransaction(t.Context(), kgo.TryAbort))
	// With no Fetch to see the marker, the aborted batch is like one that compaction emptied.
	eventually(t, "the end", reached)
}

func TestCompactionIsNoLoss(t *testing.T) {
	t.Parallel()
	on := backend(t, "cleanup.policy=compact", "segment.ms=1000", "min.cleanable.dirty.ratio=0")
	topic, sent := brokertest.NewTopic(t, on, 1), brokertest.Numbered(33)
	must(t, topic.Source().Close())
	for i := range 32 {
		sent[i].Time = time.Now().Add(-time.Hour) // so the last one starts a new segment
	}
	produce(t, topic.Name, sent...)
	eventually(t, "compaction", func() bool {
		source := topic.Source()
		defer source.Close()
		return len(brokertest.Drain(t, source, 1)) == 17
	})
	brokertest.Expect(t, topic.Source(), sent[16:]...)
}

func TestALossIsReportedOnce(t *testing.T) {
	t.Parallel()
	topic, sent := brokertest.NewTopic(t, backend(t), 1), brokertest.Numbered(5)
	must(t, topic.Source().Close())
	produce(t, topic.Name, sent...)
	deleteBefore(t, topic.Name, 3)
	_, err := shared(t).Subscribe(t.Context(), brokers.Subscription{Topic: topic.Name, Name: "reader-" + topic.Name})
	if !errors.Is(err, brokers.ErrLost) || !strings.Contains(err.Error(), "offsets 0 to 2 of partition 0") {
		t.Fatalf("got %v", err)
	}
	brokertest.Expect(t, topic.Source(), sent[3:]...)
}

func TestADeletedMarkerIsNoLoss(t *testing.T) {
	t.Parallel()
	topic, value := brokertest.NewTopic(t, backend(t), 1), []byte("aborted")
	must(t, begin(t, topic.Name, value).EndTransaction(t.Context(), kgo.TryAbort))
	opened := topic.Source()
	asking := client(t)
	eventually(t, "the marker was committed without an Ack", func() bool {
		brokertest.Expect(t, opened)
		stored, err := opened.(*source).group.read(t.Context(), asking, []int32{0})
		must(t, err)
		return stored[0].offset == 2
	})
	must(t, opened.Close())
	deleteBefore(t, topic.Name, 2)
	brokertest.Expect(t, topic.Source())
}

func TestATopicMadeAnewFailsItsOpenSource(t *testing.T) {
	t.Parallel()
	on := backend(t)
	topic, sent := brokertest.NewTopic(t, on, 1), brokertest.Numbered(3)
	source := topic.Source()
	brokertest.Expect(t, source)
	on.Delete(t, topic.Name)
	on.Create(t, topic.Name, 1)
	produce(t, topic.Name, sent...)
	if got, err := source.Fetch(brokertest.Context(t), 1<<20); err == nil {
		t.Fatalf("got %d messages under the old topic's identity", len(got))
	}
	brokertest.Expect(t, topic.Source(), sent...)
}
