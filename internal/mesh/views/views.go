// Package views lets a majority of the members go on settling while the others are away. It is a pure
// state machine over the records of a journal, and so has nothing of its own to lose in a crash.
//
// A view names the members that are away. The others are present, and write anchors: their batches
// from the record that enters the view up to their first vote on the next. Settled order is each view's
// anchors by stamp, and before each anchor whatever it covers that has no place yet. Such a batch is late.
// An anchor settles once every present member has an anchor that covers it.
//
// The next view is chosen by single-decree Paxos among all members. It comes with a boundary: all that
// its proposer held, once it held a majority's promises. One of those is from a present member, and covers
// each anchor that can have settled. So the anchors inside the boundary keep their places, and
// the others become late.
//
// This file follows the records, vote.go says what a member writes next, and order.go what settles next.
package views

import (
	"slices"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// View says who settles. View 0 has everyone, and is entered without a record.
type View struct {
	Number uint64
	// Away is a minority. A member that is admitted later is present.
	Away member.Set
	// Held is those of them that an operator has suspended, and that are not readmitted by themselves.
	Held member.Set
	// Boundary is where the view before this one ends.
	Boundary vclock.Clock
	// By is the region that proposed the view, and Author the token that asked for it, if there was one.
	By, Author string
}

// State is what some records say. Any order that respects their causes gives the same views.
// It is never changed, so it can be shared.
type State struct {
	// terms is never empty. The last is open, and each other has ended at the boundary of the next.
	terms []term
}

// term is a view, and the choice of the next.
type term struct {
	View
	// parts is sorted by member.
	parts     []part
	proposals []tally
}

// part is what one member has written in a term.
type part struct {
	member member.Member
	// entered and voted are its first and last anchor, if it is present. Each is zero until it is written.
	entered, voted anchor
	promised       Ballot
}

// tally is a proposal, and the voters that have accepted it.
type tally struct {
	ballot Ballot
	Proposal
	accepted member.Set
}

// First returns the state of a mesh that has never voted.
func First() *State { return &State{terms: []term{{}}} }

// Latest returns the last view that has been chosen.
func (s *State) Latest() View { return s.open().View }

// HasVotes reports whether any member has ever voted. Until then no batch is late.
func (s *State) HasVotes() bool { return s.Latest().Number > 0 || s.Voting() }

// Voting reports whether a member has begun to choose the next view.
func (s *State) Voting() bool { return s.open().highest() != Ballot{} }

func (s *State) open() *term { return &s.terms[len(s.terms)-1] }

// Apply returns the state after the record that b holds.
func (s *State) Apply(rec Record, b *batch.Batch) *State {
	i := slices.IndexFunc(s.terms, func(t term) bool { return t.Number == rec.View })
	if i < 0 {
		return s
	}
	next := &State{terms: slices.Clone(s.terms)}
	t := &next.terms[i]
	t.note(rec, b)
	if t != next.open() {
		return next
	}
	chosen := t.count(rec, member.Of(b.Origin))
	if chosen != nil {
		t.proposals = nil
		next.terms = append(next.terms, term{View: chosen.Next})
	}
	return next
}

// From returns the state without the views before the given one, all of whose anchors have been passed.
func (s *State) From(view uint64) *State {
	i := slices.IndexFunc(s.terms, func(t term) bool { return t.Number == view })
	if i <= 0 {
		return s
	}
	return &State{terms: s.terms[i:]}
}

// note keeps what a record says of its author.
func (t *term) note(rec Record, b *batch.Batch) {
	p := t.partOf(member.Of(b.Origin))
	switch {
	case p.hasVoted():
	case rec.Kind != Enter:
		p.voted = anchorOf(b)
	case !p.hasEntered():
		p.entered = anchorOf(b)
	}
	if rec.Ballot.Compare(p.promised) > 0 {
		p.promised = rec.Ballot
	}
	i, found := slices.BinarySearchFunc(t.parts, p.member, func(p part, m member.Member) int { return p.member.Compare(m) })
	t.parts = slices.Clone(t.parts)
	if found {
		t.parts[i] = p
	} else {
		t.parts = slices.Insert(t.parts, i, p)
	}
}

// count adds a proposal or an accept to the tallies, and returns the proposal if that has chosen it.
func (t *term) count(rec Record, by member.Member) *Proposal {
	t.proposals = slices.Clone(t.proposals)
	if rec.Kind == Propose {
		t.proposals = append(t.proposals, tally{ballot: rec.Ballot, Proposal: rec.Proposal})
	}
	i := slices.IndexFunc(t.proposals, func(p tally) bool { return p.ballot == rec.Ballot })
	if i < 0 || rec.Kind != Propose && rec.Kind != Accept {
		return nil
	}
	p := &t.proposals[i]
	p.accepted = p.accepted.Merge(member.Set{by})
	if len(p.accepted.Meet(p.Voters)) < p.Quorum {
		return nil
	}
	return &p.Proposal
}

func (t *term) partOf(m member.Member) part {
	for i := range t.parts {
		if t.parts[i].member == m {
			return t.parts[i]
		}
	}
	return part{member: m}
}

func (p part) hasEntered() bool { return p.entered.Seq > 0 }

func (p part) hasVoted() bool { return p.voted.Seq > 0 }

// highest returns the highest ballot that anybody has promised.
func (t *term) highest() (top Ballot) {
	for _, p := range t.parts {
		if p.promised.Compare(top) > 0 {
			top = p.promised
		}
	}
	return top
}
