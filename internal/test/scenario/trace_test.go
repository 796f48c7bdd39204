package scenario

import (
	"errors"
	"testing"
	"time"

	"replicator/client"
)

func TestATraceOutlastsTheDedupWindowAndSaysWhatWasTrimmed(t *testing.T) {
	m := start(t, "a", segmentSize(8<<10))
	m.apply("retention: 30s\ndedup_window: 3s")
	trace := func() (client.Trace, error) {
		return m.clients["a"].Trace(t.Context(), "usage", client.TraceQuery{ID: "old"})
	}
	events := encode(usage{"old", "used", "acme", noon, "5"})
	m.publish("a", "usage", events)
	m.pass(5 * time.Second)
	first, err := trace()
	must(t, err)

	m.hurry(func() error { return unless(m.publish("a", "usage", events).Accepted == 1, "it is still a duplicate") })
	second, err := trace()
	must(t, err)
	if len(second.Copies) != 1 || !second.Copies[0].Counts || second.Copies[0].Seq <= first.Copies[0].Seq {
		t.Errorf("a copy a dedup window later is another event, but got %+v after %+v", second.Copies, first.Copies)
	}

	m.publish("a", "filler", bulky(10<<10, "fills the segment"))
	m.hurry(func() error {
		_, err = trace()
		return unless(err != nil, "it has not been trimmed")
	})
	var refusal *client.Error
	if !errors.As(err, &refusal) || refusal.Status != 404 && refusal.Status != 410 {
		t.Fatal(err)
	}
	wantRefusal(t, err, refusal.Status, "passed retention and been trimmed")
}
