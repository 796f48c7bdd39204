package links

import (
	"errors"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/membership"
	"replicator/vclock"
)

// findCut handles an error of the gate that is a fork of a fenced member, and returns any
// other. It pulls the peer's branch from after the last batch that has settled, which both
// must have, and offers it to the gate. The cut lies just before the first batch that differs.
func (p *pull) findCut(err error) error {
	f, forked := errors.AsType[fork](err)
	origin := f.at.Origin
	if !forked || !p.Fenced().Has(member.Of(origin)) {
		return err
	}
	relay := p.pullOf(origin)
	switch {
	case f.at.Seq == 1: // the branches have nothing in common
		p.cutAt(vclock.Dot{Origin: origin})
	case relay == p && p.compares && f.at.Seq >= p.next.First: // all before this batch was the same
		p.cutAt(vclock.Dot{Origin: origin, Seq: p.next.First - 1})
	case relay == nil || !relay.compares: // an ordinary relay may have begun past the cut
		if relay != nil {
			relay.done = true
			relay.origin = vclock.Origin{}
		}
		common := max(p.opts.Fold.Progress().Heads.Of(origin).Work, p.opts.Journal.Trimmed().Of(origin).Seq)
		p.startPull(&pull{origin: origin, compares: true}, common)
	}
	return nil
}

// cutAt proposes a fence that voids all of a fenced member's history after last.
func (ls *Links) cutAt(last vclock.Dot) {
	ls.Propose(membership.Fence{Cuts: batch.Cuts{{Member: member.Of(last.Origin), Seq: last.Seq}}})
}
