package settle

import (
	"slices"
	"time"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// Ack says who must hold a publish before it is answered.
type Ack int

// The levels of acknowledgement.
const (
	AckLocal Ack = iota
	AckRemote
	AckAll
)

// Lacking returns the peers that have not confirmed the stored events, or none if enough have.
func (ack Ack) Lacking(stored vclock.Clock, held batch.Heads, peers member.Set) (lacking []string) {
	var elsewhere vclock.Clock
	for _, m := range peers {
		theirs := held.OfMember(m).Clock()
		elsewhere = elsewhere.Merge(theirs)
		if !theirs.Covers(stored) {
			lacking = append(lacking, m.Region)
		}
	}
	if ack == AckRemote && elsewhere.Covers(stored) {
		return nil
	}
	if ack == AckRemote && len(peers) == 0 {
		return []string{"another region"}
	}
	return lacking
}

// WaitingFor names the peers that have not confirmed all that is held here, or that hold log time back.
func WaitingFor(held batch.Heads, peers member.Set, tickEvery time.Duration) []string {
	waiting := []string{}
	for _, m := range peers {
		head := held.OfMember(m)
		unconfirmed := slices.ContainsFunc(held, func(h batch.Head) bool { return !head.Has(vclock.Dot{Origin: h.Origin, Seq: h.Work}) })
		if unconfirmed || isSilent(held, m, tickEvery) {
			waiting = append(waiting, m.Region)
		}
	}
	return waiting
}

// Silent names the peers that hold log time back.
func Silent(held batch.Heads, peers member.Set, tickEvery time.Duration) []string {
	return slices.DeleteFunc(slices.Clone(peers), func(m member.Member) bool { return !isSilent(held, m, tickEvery) }).Regions()
}

// isSilent reports whether a member has missed three ticks.
func isSilent(held batch.Heads, m member.Member, tickEvery time.Duration) bool {
	head := held.OfMember(m)
	return head.Seq == 0 || head.Stamp.Add(3*tickEvery) < held.Stamp()
}

// Reached reports whether a fold has settled all but the ticks of what c covers.
func Reached(c vclock.Clock, held, settled batch.Heads) bool {
	for _, d := range c {
		head := held.Of(d.Origin)
		if head.Seq < d.Seq || settled.Of(d.Origin).Seq < min(d.Seq, head.Work) {
			return false
		}
	}
	return true
}
