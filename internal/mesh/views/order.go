package views

import (
	"slices"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// anchor is where a batch stands, and what it covers.
type anchor struct {
	// Place is that of its last event.
	vclock.Place
	deps []batch.Dep
}

func anchorOf(b *batch.Batch) anchor { return anchor{b.Place(b.Count - 1), b.Deps} }

func (a anchor) covers(d vclock.Dot) bool { return batch.Head{Dot: a.Dot, Deps: a.deps}.Has(d) }

// Step is the next batch in settled order.
type Step struct {
	*batch.Batch
	// Anchor is the place of the anchor that brings the batch. The batch is late unless that is its own.
	Anchor vclock.Place
	// View is the anchor's.
	View View
}

// Next returns the batch that settles next, if one does. fronts has each origin's first batch that has
// not been passed. held is the journal's heads, and the state must have all the records that they cover, and no others.
//
// Ticks are passed as soon as nothing can come before them, even if a boundary then gives them another
// place. So regions agree on the order of all other batches, and nothing may depend on a tick.
func (s *State) Next(fronts []*batch.Batch, held batch.Heads, ms Members) (_ Step, settled bool) {
	for i := range s.terms {
		t := &s.terms[i]
		ended := i+1 < len(s.terms)
		var first anchor
		for _, b := range fronts {
			a, found := t.nextAnchor(b)
			inside := !ended || s.terms[i+1].Boundary.Has(a.Dot)
			if found && inside && (first.Seq == 0 || a.Compare(first.Place) < 0) {
				first = a
			}
		}
		if first.Seq > 0 {
			b := first.brings(fronts)
			return Step{b, first.Place, t.View}, ended || t.confirms(first, b.Kind == batch.Tick, held, ms)
		}
	}
	return Step{}, false
}

// nextAnchor returns the first anchor of an origin from its front on.
func (t *term) nextAnchor(front *batch.Batch) (_ anchor, found bool) {
	p := t.partOf(member.Of(front.Origin))
	switch {
	case t.Number > 0 && !p.hasEntered(), p.hasVoted() && front.First > p.voted.Seq:
		return anchor{}, false
	case front.First < p.entered.Seq:
		return p.entered, true
	}
	return anchorOf(front), true
}

// brings returns the first of the fronts that the anchor covers. It covers itself, and comes last.
func (a anchor) brings(fronts []*batch.Batch) (first *batch.Batch) {
	for _, b := range fronts {
		if a.covers(b.Last()) && (first == nil || b.Place(0).Compare(first.Place(0)) < 0) {
			first = b
		}
	}
	return first
}

// confirms reports whether every awaited member has an anchor that covers a. Its earlier anchors are
// then held, and its later ones are stamped after a. A tick carries nothing that could be lost, so it needs only the stamps.
func (t *term) confirms(a anchor, onlyTick bool, held batch.Heads, ms Members) bool {
	awaited, enough := t.awaited(ms)
	for _, m := range awaited {
		last := t.lastAnchor(m, held)
		if onlyTick && last.Stamp < a.Stamp || !onlyTick && !last.covers(a.Dot) {
			return false
		}
	}
	return enough
}

// lastAnchor returns a present member's last anchor, or zero if it has written none.
func (t *term) lastAnchor(m member.Member, held batch.Heads) anchor {
	switch p := t.partOf(m); {
	case t.Number > 0 && !p.hasEntered():
		return anchor{}
	case p.hasVoted():
		return p.voted
	}
	head := held.OfMember(m)
	return anchor{vclock.Place{Stamp: head.Stamp, Dot: head.Dot}, head.Deps}
}

// Anchoring reports whether a member's next batch would be an anchor of a view that has not ended.
func (s *State) Anchoring(m member.Member, view uint64) bool {
	t := s.open()
	p := t.partOf(m)
	return t.Number == view && (t.Number == 0 || p.hasEntered()) && !p.hasVoted()
}

// Awaited returns the members that must confirm an anchor of the latest view. If they are not enough,
// nothing settles until the view changes.
func (s *State) Awaited(ms Members) (_ member.Set, enough bool) { return s.open().awaited(ms) }

// awaited leaves out the lost that have not voted: no survivor will ever hold a vote of theirs, so the rest
// overlaps every quorum. Where few of the survivors are present, it leaves out none.
func (t *term) awaited(ms Members) (_ member.Set, enough bool) {
	present := ms.All.Without(t.Away)
	if len(ms.Lost) == len(ms.All) {
		// A fold that is being rebuilt passes what had settled before its region was admitted.
		return nil, true
	}
	voted := func(m member.Member) bool { return t.partOf(m).hasVoted() }
	if len(ms.Lost) > 0 && ms.CanSpare(t.Away) {
		silent := slices.DeleteFunc(slices.Clone(ms.Lost), voted)
		return present.Without(silent), len(silent) == len(ms.Lost) || isMajority(present, ms.All)
	}
	return present, isMajority(present, ms.All)
}
