package scenario

import (
	"fmt"
	"os"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node"
)

func (m *mesh) journalBytes(region string) (total int64) {
	for _, path := range segments(m.t, m.DataDir(region)) {
		// A segment may be trimmed at any moment.
		if info, err := os.Stat(path); err == nil {
			total += info.Size()
		}
	}
	return total
}

// trimmed checks that a region no longer has any event of a stream.
func (m *mesh) trimmed(region, stream string) func() error {
	return func() error {
		left, _ := m.page(region, stream, client.Query{Limit: 1})
		return unless(len(left) == 0, "%s still has events of %s", region, stream)
	}
}

func TestNothingIsTrimmedThatAnAbsentRegionLacks(t *testing.T) {
	const keep, size, count = 8 * time.Second, 10_000, 30
	m := start(t, "a b c", segmentSize(32<<10))
	m.retain(keep)
	m.eventually(m.healthy)
	must(t, m.Stop("c"))
	ids := numbered("away", count)
	for _, id := range ids {
		m.publish("a", "s", bulky(size, id))
	}
	m.pass(3 * keep)
	m.eventually(func() error { return unless(m.status("b").UnsettledEvents == count, "b lacks events") })
	for _, region := range []string{"a", "b"} {
		wantIDs(t, "kept in "+region, m.ids(region, "s", client.Query{}), ids...)
	}
	must(t, m.Restart("c"))
	m.converge(count)

	for round := range 3 {
		for _, region := range m.regions {
			m.hurry(m.trimmed(region, "s"))
			m.hurry(func() error {
				used := m.journalBytes(region)
				return unless(used < size*count/4, "the journal of %s takes %d bytes", region, used)
			})
		}
		m.publish("c", "s", bulky(size, numbered(fmt.Sprint("round", round), count)...))
		m.converge(count * (round + 2))
	}
	// What is left must be enough to start from.
	must(t, m.Restart("a"))
	m.publish("a", "s", events("last"))
	m.converge(4*count + 1)
}

func TestACursorBeforeTrimmedEventsIsGone(t *testing.T) {
	m := start(t, "a")
	m.retain(20 * time.Second)
	m.publish("a", "s", events("x", "y"))
	m.converge(2)
	var unread, read [2]client.Query
	for i, settled := range []bool{false, true} {
		_, first := m.page("a", "s", client.Query{Settled: settled, Limit: 1})
		_, last := m.read("a", "s", client.Query{Settled: settled})
		unread[i], read[i] = client.Query{Settled: settled, Cursor: first}, client.Query{Settled: settled, Cursor: last}
	}
	m.hurry(m.trimmed("a", "s"))
	m.publish("a", "s", events("z"))
	m.converge(3)
	for i := range unread {
		_, err := m.clients["a"].Read(t.Context(), "s", unread[i])
		wantRefusal(t, err, 410, "trimmed")
		wantIDs(t, "a reader that missed nothing", m.ids("a", "s", read[i]), "z")
		wantIDs(t, "a new reader", m.ids("a", "s", client.Query{Settled: read[i].Settled}), "z")
	}
}

func TestRegionsThatFilledTheirSharesCatchUp(t *testing.T) {
	const maxDisk = 4 << 20
	m := start(t, "a b", func(o *node.Options) { o.Config.MaxDisk = maxDisk })
	m.eventually(m.healthy)
	m.Partition("a", "b")
	total := 0
	for _, region := range m.regions {
		var err error
		n := 0
		for ; err == nil && n < 1000; n++ {
			_, err = m.clients[region].Publish(t.Context(), "s", bulky(10_000, numbered(fmt.Sprint(region, n), 5)...))
		}
		wantRefusal(t, err, 503, "nothing was stored", "share of the disk")
		must(t, m.alarmed(region, "disk-share")())
		if used := m.journalBytes(region); used < maxDisk/4 {
			t.Errorf("%s was refused after only %d bytes", region, used)
		}
		total += 5 * (n - 1)
	}
	m.Heal()
	m.converge(total)
	for _, region := range m.regions {
		if used := m.journalBytes(region); used > maxDisk {
			t.Errorf("%s uses %d bytes of %d", region, used, maxDisk)
		}
	}
}
