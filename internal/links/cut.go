package links

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"replicator/internal/base/alarm"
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
func (p *pull) cutAt(last vclock.Dot) {
	f := membership.Fence{Cuts: batch.Cuts{{Member: member.Of(last.Origin), Seq: last.Seq}}}
	if !p.refusesCuts(f, p.peer) {
		p.Propose(f)
	}
}

// endangers returns the member of which a fence would void batches that may have settled, if there is one.
// They can have, where a majority has gone on without the survivor that holds the other branch.
func (ls *Links) endangers(f membership.Fence) (_ member.Member, found bool) {
	p := ls.opts.Fold.Progress()
	held, err := ls.opts.Fold.Views()
	if err != nil || !held.HasVotes() {
		return member.Member{}, false
	}
	away := held.Latest().Away.Meet(p.Roster.Members).Without(ls.Fenced().Merge(f.Lost))
	// At the end of a view, batches settle that not every present member holds.
	maySettleElsewhere := len(away) > 0 || held.Voting() || held.Latest().Number > p.Presence.View.Number
	for _, cut := range f.Cuts {
		if ls.signer.fence().Cuts.Cover(batch.Cuts{cut}) || !p.Roster.Members.Has(cut.Member) {
			continue
		}
		if cut.Seq < p.Heads.OfMember(cut.Member).Work || maySettleElsewhere && cut.Seq < held.Heads.OfMember(cut.Member).Work {
			return cut.Member, true
		}
	}
	return member.Member{}, false
}

// awaitsAgreement reports whether a batch must wait because of a cut that not both ends of the link agree to.
// Its author may have settled what is void here, or it may be a fence that would void what has settled here.
func (p *pull) awaitsAgreement(b *batch.Batch) bool {
	if b.Kind == batch.Control && b.Stream == membership.Topic {
		if rec, err := membership.ReadRecord(b.Record()); err == nil && rec.Fence != nil && p.refusesCuts(*rec.Fence, b.Origin.Region) {
			return true
		}
	}
	for _, cut := range p.opts.Journal.Cuts() {
		own := batch.Cuts{cut}
		pastCut := slices.ContainsFunc(b.Deps, func(d batch.Dep) bool { return own.Void(d.Dot) })
		if pastCut && !p.peerCuts.Cover(own) && p.opts.Fold.Progress().Roster.Members.Has(cut.Member) {
			return true
		}
	}
	return false
}

// splitLife spans the longest pause between two attempts at a link.
const splitLife = 15 * time.Second

// refusesCuts raises an alarm, and returns true, if a fence endangers what may have settled.
func (ls *Links) refusesCuts(f membership.Fence, peer string) bool {
	forked, found := ls.endangers(f)
	if !found {
		return false
	}
	ls.opts.Alarms.RaiseFor(splitLife, alarm.SplitMesh, peer, fmt.Sprintf(
		"%s and %s hold different histories of %s, and that in %[1]s may have settled without %[2]s; "+
			"keep the one that has settled more events, stop the other, remove it with `region remove --force`, and run `region rejoin` in it",
		ls.opts.Self.Region, peer, forked.Region))
	return true
}
