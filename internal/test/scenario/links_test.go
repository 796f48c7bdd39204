package scenario

import (
	"slices"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node"
)

func TestABurstDrainsAtTheLimitWithNoFurtherPublish(t *testing.T) {
	const perSecond = 20
	m := start(t, "a b", func(o *node.Options) { o.Config.Links.MaxEventsPerSecond = perSecond })
	m.eventually(m.healthy)
	ids, began := numbered("e", 100*perSecond), m.clock.Elapsed()
	for part := range slices.Chunk(ids, perSecond) {
		m.publish("a", "s", events(part...))
	}
	var arrived []delivered
	var cursor string
	lagShown := false
	m.hurry(func() error {
		var page []delivered
		page, cursor = m.page("b", "s", client.Query{Cursor: cursor})
		arrived = append(arrived, page...)
		if seconds := (m.clock.Elapsed() - began).Seconds(); float64(len(arrived)) > perSecond*(seconds+2) {
			t.Fatalf("%d events crossed in %.1f s, at a limit of %d a second", len(arrived), seconds, perSecond)
		}
		p := m.peer("b", "a")
		lagShown = lagShown || p.State == "catching-up" && p.LagEvents > 0 && p.LagSeconds > 1
		return unless(len(arrived) == len(ids), "%d events have arrived", len(arrived))
	})
	wantIDs(t, "in b", idsOf(arrived), ids...)
	if !lagShown {
		t.Error("b never showed that it was catching up")
	}
	m.eventually(m.healthy)
}

func TestAThirdRegionRelaysAcrossACutLink(t *testing.T) {
	m := start(t, "a b c")
	m.Partition("a", "c")
	x := m.publish("a", "s", events("x"))
	wantIDs(t, "in b", m.ids("b", "s", client.Query{After: x.Cursor}), "x")
	m.publish("b", "s", events("y"))
	m.converge(2)
	wantIDs(t, "live in c", m.ids("c", "s", client.Query{}), "x", "y")
	wantIDs(t, "settled in c", m.ids("c", "s", client.Query{Settled: true}), "x", "y")
	if p := m.peer("c", "a"); p.State != "down" {
		t.Errorf("the cut link shows %+v", p)
	}
}

func TestASilentLinkShowsDownAndRecovers(t *testing.T) {
	m := start(t, "a b")
	m.eventually(m.healthy)
	m.Silence("a", "b")
	m.publish("a", "s", events("x"))
	m.hurry(m.alarmed("b", "link-down", "nothing has come"))
	if p := m.peer("b", "a"); p.State != "down" || p.LagSeconds == 0 {
		t.Errorf("the silent link shows %+v", p)
	}
	m.hurry(m.alarmed("a", "not-settling", "waits for b"))
	m.Heal()
	m.hurry(m.healthy)
	m.converge(1)
}

func TestAOneWayCutRaisesAnAlarmAtBothEnds(t *testing.T) {
	// The third region relays, so everything settles and only the link can tell.
	m := start(t, "a b c")
	m.eventually(m.healthy)
	m.PartitionOneWay("a", "b")
	m.eventually(m.alarmed("a", "link-down", "a cannot pull from b"))
	m.hurry(m.alarmed("b", "link-down", "a is not pulling from b"))
	m.publish("b", "s", events("x"))
	m.converge(1)
	m.Heal()
	m.hurry(m.healthy)
}

func TestInGoodHealthEachBatchCrossesOnce(t *testing.T) {
	const size, count = 20_000, 50
	m := start(t, "a b c")
	m.eventually(m.healthy)
	for i, id := range numbered("e", count) {
		m.publish("a", "s", bulky(size, id))
		// These depend on the batches of a, and so may have to wait for them in c.
		if i%5 == 0 {
			m.publish("b", "other", events(id))
		}
	}
	m.converge(count + count/5)
	for _, region := range []string{"b", "c"} {
		var received uint64
		for _, p := range m.status(region).Peers {
			received += p.ReceivedBytes
		}
		if received < size*count || received > size*count*3/2 {
			t.Errorf("%s received %d bytes for %d bytes of events", region, received, size*count)
		}
	}
}

func TestABatchLargerThanAChunkAndABucketCrosses(t *testing.T) {
	const perSecond = 200 << 10
	m := start(t, "a b", func(o *node.Options) { o.Config.Links.MaxBytesPerSecond = perSecond })
	ids, began := numbered("e", 3), m.clock.Elapsed()
	m.publish("a", "s", bulky(2*perSecond, ids...))
	m.hurry(func() error { return unless(len(m.ids("b", "s", client.Query{})) > 0, "nothing has arrived") })
	if took := m.clock.Elapsed() - began; took < 5*time.Second {
		t.Errorf("six buckets' worth crossed in %s", took)
	}
	m.converge(len(ids))
}

func TestAClockAYearAheadMovesNoStamps(t *testing.T) {
	t.Parallel()
	for name, restart := range map[string]bool{"jumps": false, "at start": true} {
		t.Run(name, func(t *testing.T) {
			m := start(t, "a b c")
			m.publish("a", "s", events("before"))
			m.converge(1)
			m.clock.setWrong("b", 365*24*time.Hour)
			if restart {
				must(t, m.Restart("b"))
			}
			for _, region := range m.regions {
				m.eventually(m.alarmed(region, "clock-skew", "clock of b", "ahead"))
				m.publish(region, "s", events("from-"+region))
			}
			m.converge(4)
			for _, region := range m.regions {
				wantReceipt(t, m.publish(region, "s", events("before")), 0, 1)
			}
			all, _ := m.read("c", "s", client.Query{Settled: true})
			for _, e := range all {
				if e.Stamp.After(m.clock.Wall().Add(time.Minute)) {
					t.Errorf("%s is stamped %s", e.ID, e.Stamp)
				}
			}
			m.clock.setWrong("b", 0)
			m.hurry(m.healthy)
		})
	}
}

func TestStampsFromTheFutureWaitAtTheGate(t *testing.T) {
	m := start(t, "a b c")
	m.Isolate("b")
	m.clock.setWrong("b", 365*24*time.Hour)
	must(t, m.Restart("b"))
	m.publish("b", "s", events("future"))
	m.Heal()
	for _, region := range []string{"a", "c"} {
		m.eventually(m.alarmed(region, "clock-skew", "b has stamped", "waits at the gate"))
	}
	receipt := m.publish("a", "s", events("now"))
	got, _ := m.read("c", "s", client.Query{After: receipt.Cursor})
	wantIDs(t, "in c", idsOf(got), "now")
	if got[0].Stamp.After(m.clock.Wall()) {
		t.Errorf("a stamped %s", got[0].Stamp)
	}
}
