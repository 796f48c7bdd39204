package pulsar

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"replicator/internal/brokers"
	"replicator/internal/brokers/brokertest"
)

// cutShort stores the messages as the beginning of a Send that never ends.
func cutShort(t *testing.T, topic brokertest.Topic, messages []brokers.Message) {
	t.Helper()
	sink := topic.Sink()
	refused := append(slices.Clone(messages), brokers.Message{Payload: make([]byte, 6<<20)})
	if err := sink.Send(brokertest.Context(t), refused, "never"); !errors.Is(err, brokers.ErrTooLarge) {
		t.Fatalf("got %v, want ErrTooLarge", err)
	}
	must(t, sink.Close())
}

func resume(t *testing.T, topic brokertest.Topic, from string, messages []brokers.Message, to string) {
	t.Helper()
	sink := topic.Sink()
	if got := sink.Cursor(); got != from {
		t.Fatalf("the cursor is %q, want %q", got, from)
	}
	must(t, sink.Send(brokertest.Context(t), messages, to))
	must(t, sink.Close())
}

func TestASendThatWasInterruptedIsNotRepeated(t *testing.T) {
	t.Parallel()
	for _, dedup := range []bool{false, true} {
		t.Run(fmt.Sprint("dedup ", dedup), func(t *testing.T) {
			t.Parallel()
			s, namespace := realServer(t), "public/"+rand.Text()
			s.admin(t, http.MethodPut, "namespaces/"+namespace, "{}")
			s.admin(t, http.MethodPost, "namespaces/"+namespace+"/deduplication", fmt.Sprint(dedup))
			s.Create = func(*testing.T, string, int) {}
			s.admin(t, http.MethodPut, "persistent/"+namespace+"/orders/partitions", "3")
			s.Broker = fixedTopic{s.Broker, "persistent://" + namespace + "/orders"}
			topic, sent := brokertest.NewTopic(t, s.Backend, 3), brokertest.Numbered(100)
			sent[12].Key, sent[13].Key = nil, []byte{0xff}

			cutShort(t, topic, sent[:5])
			resume(t, topic, "", sent[:10], "10")
			cutShort(t, topic, sent[10:60])
			resume(t, topic, "10", sent[10:30], "30")
			// The caller goes on from its own cursor, and then from the broker's.
			cutShort(t, topic, sent[30:70])
			resume(t, topic, "10", sent[10:90], "90")
			resume(t, topic, "90", sent[90:], "100")

			got, want := map[string][]string{}, map[string][]string{}
			for _, d := range brokertest.Drain(t, topic.Source(), len(sent)) {
				got[string(d.Key)] = append(got[string(d.Key)], string(d.Payload))
			}
			for _, m := range sent {
				want[string(m.Key)] = append(want[string(m.Key)], string(m.Payload))
			}
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("got  %q\nwant %q", got, want)
			}
		})
	}
}

func TestOnlyTheTailIsSkipped(t *testing.T) {
	t.Parallel()
	topic, m := brokertest.NewTopic(t, realServer(t).Backend, 1), brokertest.Numbered(3)
	resume(t, topic, "", m[:1], "a")
	// The same bytes again are another message.
	resume(t, topic, "a", m[:1], "b")
	cutShort(t, topic, m[1:2])
	// The caller goes another way, so its second message is not the one in the tail.
	resume(t, topic, "b", []brokers.Message{m[2], m[1]}, "c")
	brokertest.Expect(t, topic.Source(), m[0], m[0], m[1], m[2], m[1])
}

func TestASinkSharesItsTopicAndKeepsOnlyItsLastMessage(t *testing.T) {
	t.Parallel()
	s := realServer(t)
	topic, sent := brokertest.NewTopic(t, s.Backend, 1), brokertest.Numbered(30)
	sink := topic.Sink()
	must(t, sink.Send(brokertest.Context(t), sent[:10], "10"))
	topic.Send(sent[10:20]...)
	must(t, sink.Send(brokertest.Context(t), sent[20:], "30"))
	must(t, sink.Close())

	var stats struct {
		Subscriptions map[string]struct{ MsgBacklog int }
	}
	must(t, json.Unmarshal(s.admin(t, http.MethodGet, path(topic.Name)+"-partition-0/stats?getPreciseBacklog=true", ""), &stats))
	if got := stats.Subscriptions["writer-"+topic.Name].MsgBacklog; got != 1 {
		t.Errorf("the sink keeps %d entries, want 1", got)
	}
}

// The values are those of Java's String.hashCode, without the sign bit.
func TestKeysAreHashedAsJavaDoes(t *testing.T) {
	for key, want := range map[string]int{"hello": 99162322, "é": 233, "😀": 1772899, "polygenelubricants": 0} {
		if got := partitionOf(key, 1<<31-1); got != want {
			t.Errorf("%s has the hash %d, want %d", key, got, want)
		}
	}
}
