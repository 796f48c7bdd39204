package links

import (
	"slices"
	"time"

	"replicator/internal/base/member"
	"replicator/vclock"
)

// A peer that sent a batch holds all its causes, so it can stand in for their
// origin. That costs a second copy on the wire if the origin's own link works
// after all, so such a relay runs for relayLease at a time. One that brought
// little that was new is not tried again for relayRest.
const (
	slowAfter  = 2 * time.Second
	relayLease = 3 * time.Second
	relayRest  = 30 * time.Second
)

func (c *connection) pullOf(origin vclock.Origin) *pull {
	if i := slices.IndexFunc(c.pulls, func(p *pull) bool { return p.origin == origin }); i >= 0 {
		return c.pulls[i]
	}
	return nil
}

// relayIfNeeded starts to pull an origin through this peer if the origin's own link
// is missing, down or slow. age is how long a batch has waited for that link. A link that
// this region itself holds back, by its limits or its disk, does not count as slow.
func (c *connection) relayIfNeeded(origin vclock.Origin, age time.Duration) {
	own, from := c.linkTo(member.Of(origin)), c.gate.head(origin).Seq
	switch {
	case c.pullOf(origin) != nil:
	case own == nil || own.failed:
		c.startPull(&pull{origin: origin}, from)
	case age > slowAfter && c.now-own.heldBack > slowAfter && c.now >= c.relayAfter[origin]:
		c.startPull(&pull{origin: origin, leasedUntil: c.now + relayLease}, from)
	}
}

// endRelay closes a relay that is no longer needed, and reports whether it did: its origin
// has been removed, or has a working link of its own and the relay's lease is over.
func (p *pull) endRelay() bool {
	m := member.Of(p.origin)
	switch own := p.linkTo(m); {
	case p.direct:
		return false
	case p.done || p.opts.Fold.Progress().Roster.Removed(m):
	case own == nil || own.failed || p.now < p.leasedUntil:
		return false
	case p.leasedUntil > 0 && p.fresh <= 4*p.stale:
		p.relayAfter[p.origin] = p.now + relayRest
	}
	p.chunks.Close()
	return true
}
