package settle

import (
	"time"

	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// After an outage the whole backlog settles at once, and folding it at full speed would keep
// publishes waiting for a processor. So the fold works in short slices, and rests in between.
// That changes when results appear, and none of their bytes.
const (
	backlogAge    = 2 * time.Second
	backlogEvents = 1000

	slice = 500 * time.Microsecond
	// A rest is restFactor times its slice, up to longestRest.
	restFactor  = 3
	longestRest = 10 * time.Millisecond
	// headroom is how many times faster than batches arrive a slice must have folded them. It
	// is twice what the rests take, so that a fold which rests still gains on its backlog.
	headroom = 2 * (1 + restFactor)

	// arrivalsOver is the time over which arrivals are counted.
	arrivalsOver = 50 * time.Millisecond
)

// Backlog reports whether a fold is further behind its journal than links in good health leave it.
func Backlog(held, folded batch.Heads) bool {
	heldEvents, _ := held.Totals()
	foldedEvents, _ := folded.Totals()
	return heldEvents >= foldedEvents+backlogEvents && held.Stamp() > folded.Stamp().Add(backlogAge)
}

// Pacer has the fold of a backlog give way to a region's own publishes. It belongs to one goroutine.
type Pacer struct {
	Self vclock.Origin

	// The slice under way has taken worked, and passed that many numbers.
	worked time.Duration
	passed uint64

	// The journal had counted at countedAt. In the time before, it took perSecond numbers,
	// and publishing tells whether any were this region's events.
	counted    batch.Heads
	countedAt  time.Duration
	perSecond  float64
	publishing bool
}

// Rest returns how long to rest after a step that moved the fold from before to after.
// Its times are those of any monotonic clock.
func (p *Pacer) Rest(began, ended time.Duration, held, before, after batch.Heads) time.Duration {
	if since := ended - p.countedAt; since >= arrivalsOver {
		p.perSecond = float64(gain(p.counted, held)) / since.Seconds()
		p.publishing = held.Of(p.Self).Events > p.counted.Of(p.Self).Events
		p.counted, p.countedAt = held, ended
	}
	p.worked, p.passed = p.worked+ended-began, p.passed+gain(before, after)
	if p.worked < slice {
		return 0
	}
	worked, passed := p.worked, p.passed
	p.worked, p.passed = 0, 0
	if !p.publishing || !Backlog(held, after) || float64(passed) < headroom*p.perSecond*worked.Seconds() {
		return 0
	}
	return min(restFactor*worked, longestRest)
}

// gain counts the numbers that to has beyond from. A cut can leave it with fewer.
func gain(from, to batch.Heads) (numbers uint64) {
	for _, h := range to {
		numbers += h.Seq - min(h.Seq, from.Of(h.Origin).Seq)
	}
	return numbers
}
