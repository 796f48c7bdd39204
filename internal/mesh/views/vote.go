package views

import (
	"replicator/internal/base/member"
	"replicator/vclock"
)

// Members is the members as a region knows them.
type Members struct {
	// All is the fold's roster.
	All member.Set
	// Lost is those of them that every other has fenced. The region holds all that any survivor will ever hold of them.
	Lost member.Set
}

// Survivors returns the members that are not lost.
func (ms Members) Survivors() member.Set { return ms.All.Without(ms.Lost) }

// Quorum returns who votes, and how many of them decide. That is a majority of all members, so any two
// quorums overlap. Where a forced removal has left no majority, it is every survivor.
func (ms Members) Quorum() (voters member.Set, size int) {
	survivors := ms.Survivors()
	if isMajority(survivors, ms.All) {
		return ms.All, len(ms.All)/2 + 1
	}
	return survivors, len(survivors)
}

// CanSpare reports whether the survivors keep a majority with some members away.
func (ms Members) CanSpare(away member.Set) bool {
	return isMajority(ms.Survivors().Without(away), ms.Survivors())
}

func isMajority(some, all member.Set) bool { return 2*len(some) > len(all) }

// Open returns the promise that begins a ballot above all that are known.
func (s *State) Open(self member.Member) Record {
	t := s.open()
	return Record{Kind: Promise, View: t.Number, Ballot: Ballot{Round: t.highest().Round + 1, By: self}}
}

// Reply returns the record that a member owes the others, if any. A member must have its last
// record in the state before it asks for the next.
func (s *State) Reply(self member.Member) (rec Record, owed bool) {
	t := s.open()
	own, top := t.partOf(self), t.highest()
	for _, p := range t.proposals {
		if p.ballot.Compare(own.promised) >= 0 && !p.accepted.Has(self) {
			return Record{Kind: Accept, View: t.Number, Ballot: p.ballot}, true
		}
	}
	if top.Compare(own.promised) > 0 {
		return Record{Kind: Promise, View: t.Number, Ballot: top}, true
	}
	if t.Number > 0 && !t.Away.Has(self) && !own.hasEntered() && !own.hasVoted() {
		return Record{Kind: Enter, View: t.Number}, true
	}
	return Record{}, false
}

// Propose returns a member's proposal, if its ballot is the highest and has a quorum of promises. held is
// all that its region holds. It takes who is away and held from wanted, unless an earlier proposal may have been chosen.
//
// The fold must have applied each addition that held shows to have settled. At most one more can have
// settled elsewhere then, and the majorities of rosters that differ by one member overlap.
func (s *State) Propose(self member.Member, ms Members, held vclock.Clock, wanted View) (rec Record, ready bool) {
	t := s.open()
	ballot := t.highest()
	voters, quorum := ms.Quorum()
	if ballot.By != self || t.promises(ballot, voters) < quorum {
		return Record{}, false
	}
	earlier := t.lastProposal()
	next := View{Number: t.Number + 1, Away: wanted.Away, Held: wanted.Held, Boundary: held, By: self.Region, Author: wanted.Author}
	switch {
	case earlier.ballot == ballot:
		return Record{}, false
	case earlier.ballot != Ballot{}:
		next = earlier.Next
	case !ms.CanSpare(wanted.Away):
		return Record{}, false
	}
	return Record{Kind: Propose, View: t.Number, Ballot: ballot, Proposal: Proposal{Next: next, Voters: voters, Quorum: quorum}}, true
}

func (t *term) promises(ballot Ballot, voters member.Set) (n int) {
	for _, p := range t.parts {
		if p.promised == ballot && voters.Has(p.member) {
			n++
		}
	}
	return n
}

// lastProposal returns the proposal with the highest ballot, or the zero tally.
func (t *term) lastProposal() (last tally) {
	for _, p := range t.proposals {
		if p.ballot.Compare(last.ballot) > 0 {
			last = p
		}
	}
	return last
}
