package scenario

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node"
)

func TestWhatSettlesLateIsKeptForRetentionFromThen(t *testing.T) {
	m := start(t, "a b", segmentSize(1<<10))
	m.apply(cancelWins + "retention: 40s")
	m.Partition("a", "b")
	var cancelled, changed []json.RawMessage
	for _, key := range numbered("k", 100) {
		cancelled = append(cancelled, keyedWrite("cancel-"+key, "cancelled", key, "")...)
		changed = append(changed, keyedWrite("change-"+key, "changed", key, "")...)
	}
	m.publish("a", "orders", cancelled)
	m.publish("b", "orders", changed)
	m.pass(50 * time.Second)
	m.Heal()
	m.converge(200)
	m.pass(12 * time.Second)
	must(t, m.Stop("a"))
	must(t, m.Restart("a"))
	m.pass(12 * time.Second)
	for _, region := range m.regions {
		for stream, want := range map[string]int{"sys.compensations": 100, "orders": 200} {
			if got := len(m.ids(region, stream, client.Query{Settled: true})); got != want {
				t.Errorf("%s has %d events of %s, want %d", region, got, stream, want)
			}
		}
	}
	for _, region := range m.regions {
		m.hurry(m.trimmed(region, "sys.compensations"))
		m.hurry(m.trimmed(region, "orders"))
	}
}

func TestAFillingDiskWarnsWhileItTakesPublishesAndIsNotReadyOnceFull(t *testing.T) {
	m := start(t, "a", func(o *node.Options) { o.Config.MaxDisk = 8 << 20 })
	m.eventually(m.healthy)
	publish := func(n int) error {
		_, err := m.clients["a"].Publish(t.Context(), "s", bulky(50_000, fmt.Sprint(n)))
		return err
	}
	_, err := m.clients["a"].Publish(t.Context(), "s", bulky(500_000, numbered("too much at once", 16)...))
	wantRefusal(t, err, 503, "share of the disk")
	must(t, m.ready("a", 200))
	n := 0
	for ; m.journalBytes("a") < 11<<19; n++ {
		must(t, publish(n))
	}
	m.hurry(m.alarmed("a", "disk-low", "the journal", "retention"))
	must(t, m.ready("a", 200))
	must(t, publish(n))
	for err = nil; err == nil && n < 1000; err = publish(n) {
		n++
	}
	wantRefusal(t, err, 503, "share of the disk")
	must(t, m.ready("a", 503))
	m.retain(5 * time.Second)
	m.hurry(m.healthy)
	must(t, m.ready("a", 200))
}
