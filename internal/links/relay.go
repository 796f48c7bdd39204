package links

import (
	"slices"
	"time"

	"replicator/vclock"
)

// A peer that sent a batch holds all its causes, so it can stand in for their
// origin. That costs a second copy on the wire if the origin's own link works
// after all, so a relay is on a lease, and one that brought little rests.
const (
	slowAfter  = 2 * time.Second
	relayLease = 3 * time.Second
	relayRest  = 30 * time.Second
)

// relayIfNeeded starts to pull an origin through this peer if its own link is
// down, or has left a batch of the given age waiting. A link that this region
// itself holds back, by its limits or its disk, is not slow.
func (c *connection) relayIfNeeded(origin vclock.Origin, age time.Duration) {
	own := c.linkTo(origin.Region)
	switch {
	case own == nil || slices.ContainsFunc(c.pulls, func(p *pull) bool { return p.origin == origin }):
	case own.failed:
		c.startPull(&pull{origin: origin})
	case age > slowAfter && c.now-own.heldBack > slowAfter && c.now >= c.relayAfter[origin]:
		c.startPull(&pull{origin: origin, leasedUntil: c.now + relayLease})
	}
}

// endRelay ends a relay whose lease is over and whose origin's own link is up.
func (p *pull) endRelay() bool {
	if p.direct || p.now < p.leasedUntil || p.linkTo(p.origin.Region).failed {
		return false
	}
	if p.leasedUntil > 0 && p.fresh <= 4*p.stale {
		p.relayAfter[p.origin] = p.now + relayRest
	}
	p.chunks.Close()
	return true
}
