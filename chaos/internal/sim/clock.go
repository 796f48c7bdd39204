package sim

import (
	"time"

	"replicator/chaos/internal/checker"
)

// maxSkew is every region's max_skew. It is short, so that a run outlasts a wrong stamp.
const maxSkew = 10 * time.Second

// epoch is the true time at which every run begins.
var epoch = time.Date(2030, time.March, 30, 23, 59, 45, 0, time.UTC)

// nodeClock is a node's view of the world's time.
type nodeClock struct {
	w      *world
	offset time.Duration
	// leap is an error so large that the region must never stamp from it.
	leap time.Duration
	// The wall clock has gained drift parts in a thousand since driftFrom.
	drift     int64
	driftFrom time.Duration
}

func (c *nodeClock) ahead() time.Duration {
	return c.offset + min(c.w.now-c.driftFrom, longestFault)/1000*time.Duration(c.drift)
}

func (c *nodeClock) setDrift(perThousand int64) {
	c.offset, c.drift, c.driftFrom = c.ahead(), perThousand, c.w.now
}

func (c *nodeClock) Wall() time.Time { return epoch.Add(c.w.now + c.ahead() + c.leap) }

func (c *nodeClock) Elapsed() time.Duration { return time.Hour + c.w.now }

func (c *nodeClock) After(time.Duration) <-chan time.Time {
	panic("a region that is stepped has waited for a timer")
}

func (w *world) driftClock() {
	n, drift := w.anyNode(), w.Int64N(401)-200
	w.note("the clock of %s drifts by %d in 1000", n.name, drift)
	n.clock.setDrift(drift)
	w.hold(w.faultSpan())
	n.clock.setDrift(0)
	w.noteClock(n)
}

// jumpClock moves a clock by so little that the others catch up with whatever it stamps.
func (w *world) jumpClock() {
	n, by := w.anyNode(), w.upTo(6*maxSkew)-3*maxSkew
	w.note("the clock of %s jumps by %s", n.name, by)
	n.clock.offset += by
	w.noteClock(n)
	w.hold(w.faultSpan())
	n.clock.offset -= by
	w.noteClock(n)
}

func (w *world) noteClock(n *node) { w.furthestAhead = max(w.furthestAhead, n.clock.ahead()) }

// leapClock moves one running region's clock years ahead, which it must not
// believe. A restart sets it right.
func (w *world) leapClock() {
	n := w.anyNode()
	r := n.region
	if r == nil || w.clockLeapt {
		return
	}
	n.clock.leap, w.clockLeapt = w.span(time.Hour, 10*365*24*time.Hour), true
	w.note("the clock of %s leaps by %s", n.name, n.clock.leap)
	end := w.tell(checker.Fault{Kind: checker.Alarming, Region: n.name, What: "a clock that is far ahead"})
	for until := w.now + w.faultSpan(); w.now < until && !w.healed && n.region == r; {
		w.yield()
	}
	n.clock.leap = 0
	end()
	// The peers remember its readings for a while.
	w.hold(time.Minute)
	w.clockLeapt = false
}
