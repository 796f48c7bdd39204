package links

import (
	"errors"
	"slices"
	"time"

	"replicator/internal/base/member"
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

func (c *connection) pullOf(origin vclock.Origin) *pull {
	if i := slices.IndexFunc(c.pulls, func(p *pull) bool { return p.origin == origin }); i >= 0 {
		return c.pulls[i]
	}
	return nil
}

// relayIfNeeded starts to pull an origin through this peer if it has no link, or
// that is down, or has left a batch of the given age waiting. A link that this
// region itself holds back, by its limits or its disk, is not slow.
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

// endRelay ends a relay whose lease is over, and whose origin has its own link again or has left.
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

// needs reports whether the peer's own waiting batch depends on an event.
func (c *connection) needs(d vclock.Dot) bool {
	waiting := c.pulls[0].next
	return waiting != nil && waiting.Follows(d)
}

// findCut answers a fork of a fenced member, and returns any other error. It reads
// the peer's branch from the last batch that has settled, which both must have:
// the first that differs is where the histories part.
func (p *pull) findCut(err error) error {
	f, forked := errors.AsType[fork](err)
	origin := f.at.Origin
	if !forked || !p.Fenced().Has(member.Of(origin)) {
		return err
	}
	relay := p.pullOf(origin)
	switch {
	case f.at.Seq == 1:
		p.cutAt(vclock.Dot{Origin: origin})
	case relay == p && p.compares && f.at.Seq >= p.next.First:
		p.cutAt(vclock.Dot{Origin: origin, Seq: p.next.First - 1})
	case relay == nil || !relay.compares:
		if relay != nil {
			relay.done = true
			relay.origin = vclock.Origin{}
		}
		common := max(p.opts.Fold.Progress().Heads.Of(origin).Work, p.opts.Journal.Trimmed().Of(origin).Seq)
		p.startPull(&pull{origin: origin, compares: true}, common)
	}
	return nil
}
