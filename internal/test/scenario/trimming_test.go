package scenario

import (
	"encoding/json"
	"fmt"
	"sync/atomic"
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
	slow, taken := client.Query{Limit: 5}, 0
	for second := range 20 {
		if second == 10 {
			must(t, m.Stop("a"))
			must(t, m.Restart("a"))
		}
		m.pass(time.Second)
		var page []delivered
		page, slow.Cursor = m.page("a", "sys.compensations", slow)
		taken += len(page)
	}
	if taken != 100 {
		t.Errorf("a consumer that takes five a second got %d compensations", taken)
	}
	for _, region := range m.regions {
		if got := len(m.conflicts(region, client.ConflictsQuery{Resolved: true})); got != 100 {
			t.Errorf("%s lists %d of the conflicts that the compensations name", region, got)
		}
		for stream, want := range map[string]int{"sys.compensations": 100, "orders": 200} {
			if got := len(m.ids(region, stream, client.Query{Settled: true})); got != want {
				t.Errorf("%s has %d events of %s, want %d", region, got, stream, want)
			}
		}
	}
	for _, region := range m.regions {
		m.hurry(m.trimmed(region, "sys.compensations"))
		m.hurry(m.trimmed(region, "orders"))
		m.hurry(func() error {
			return unless(len(m.conflicts(region, client.ConflictsQuery{Resolved: true})) == 0, "%s keeps its conflicts", region)
		})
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

func TestStatusNamesTheOldestHold(t *testing.T) {
	m := start(t, "a b c", segmentSize(1<<10))
	m.retain(5 * time.Second)
	heldBy := func(want string) func() error {
		return func() error {
			got := m.status("a").OldestHold
			return unless(got == want, "the oldest hold is %q, want %q", got, want)
		}
	}
	m.hurry(heldBy("retention"))
	m.Isolate("c")
	m.publish("a", "s", bulky(2000, "1"))
	m.hurry(heldBy("member c"))
	m.operate("a", "status", 0, "Oldest hold:", "member c")
	m.Heal()
	m.hurry(m.trimmed("a", "s"))
	m.hurry(heldBy("retention"))
}

func TestARegionWhoseMaxDiskIsLoweredBelowItsUseTakesAShorterRetention(t *testing.T) {
	var maxDisk atomic.Int64
	maxDisk.Store(16 << 20)
	m := start(t, "a", func(o *node.Options) { o.Config.MaxDisk = maxDisk.Load() })
	for _, id := range numbered("e", 16) {
		m.publish("a", "s", bulky(500_000, id))
	}
	m.converge(16)
	maxDisk.Store(4 << 20)
	must(t, m.Stop("a"))
	must(t, m.Restart("a"))
	m.hurry(func() error { return m.ready("a", 503) })
	m.retain(5 * time.Second)
	m.hurry(m.healthy)
	m.publish("a", "s", events("after"))
}

func TestAPausedRegionGivesABackupThatALargerDiskGoesOnFrom(t *testing.T) {
	var maxDisk atomic.Int64
	maxDisk.Store(2 << 20)
	m := start(t, "a", func(o *node.Options) { o.Config.MaxDisk = maxDisk.Load() })
	m.apply("joins: {pairs: {left: {stream: s, types: [l], key: [subject]}, right: {stream: s, types: [r], key: [subject]}, within: 1h}}")
	var both []json.RawMessage
	for _, kind := range []string{"l", "r"} {
		for _, id := range numbered(kind, 80) {
			both = append(both, eventWith(id, "type", kind, "subject", "hot"))
		}
	}
	m.publish("a", "s", both)
	m.hurry(m.alarmed("a", "fold-paused"))
	m.restoreOver("a", m.backUp("a"))
	maxDisk.Store(0)
	must(t, m.Restart("a"))
	m.eventually(func() error {
		matches := len(m.ids("a", "join.pairs", client.Query{}))
		return unless(matches == 80*80, "got %d matches", matches)
	})
}
