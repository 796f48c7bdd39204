package links

import (
	"errors"
	"slices"

	"replicator/internal/base/member"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/transport"
	"replicator/vclock"
)

// fork is a refusal because a peer has another history of an origin. The branches
// part at the given number or before it.
type fork struct {
	error
	at vclock.Dot
}

func (f fork) Unwrap() error { return f.error }

// checkHistory compares what a peer holds with what this region does. A fork of
// a fenced member is no reason to refuse, since the links go on to find its cut.
func (g *gate) checkHistory(peer string, claims []batch.Dep) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, claim := range claims {
		if _, err := g.matchesJournal(peer, claim); err != nil && (!errors.As(err, new(fork)) || !g.lost.Has(member.Of(claim.Origin))) {
			return err
		}
	}
	return nil
}

// matchesJournal reports whether the batch that ends at claim has gone through. It
// returns a refusal if this region's history cannot have that batch in it.
func (g *gate) matchesJournal(peer string, claim batch.Dep) (bool, error) {
	self, region := g.opts.Self, claim.Origin.Region
	if cuts := g.opts.Journal.Cuts(); cuts.Void(claim.Dot) {
		return g.passed.Has(cuts.Clamp(claim.Dot)), nil
	}
	head := g.passed.OfMember(member.Of(claim.Origin))
	if member.Of(claim.Origin) == member.Of(self) {
		head = g.opts.Journal.Heads().Of(self)
		head.Origin = self
	}
	switch {
	case head.Origin != claim.Origin && head.Origin.Region != "":
		return false, fork{transport.Refuse(
			"%s knows incarnation %016x of %s, and %s knows %016x: %s was started on an empty data directory, and needs `region rejoin`, or belongs to another mesh",
			self.Region, head.Origin.Incarnation, region, peer, claim.Origin.Incarnation, region), vclock.Dot{Origin: claim.Origin, Seq: 1}}
	case claim.Seq > head.Seq && claim.Origin == self:
		return false, transport.Refuse(
			"%s holds the history of %s up to number %d, but %s itself only up to %d: its data directory was put back to an older copy; run `region rejoin` there",
			peer, region, claim.Seq, region, head.Seq)
	case claim.Seq > head.Seq:
		return false, nil
	case claim.Seq == 0, claim.Seq == head.Seq && claim.ShortHash == head.Hash.Short():
		return true, nil
	}
	return true, g.checkHash(peer, claim)
}

// checkHash returns a fork unless a batch that has gone through ends at claim, with its hash.
func (g *gate) checkHash(peer string, claim batch.Dep) error {
	claim.SettledCost = 0
	if g.verified[claim.Origin] == claim || g.opts.Journal.Confirms(claim) {
		return nil
	}
	for _, end := range slices.Backward(g.queued) {
		if end == claim {
			return nil
		}
	}
	b, err := g.opts.Journal.Find(claim.Dot)
	switch {
	case errors.Is(err, journal.ErrTrimmed):
		// Only what every member has confirmed is trimmed, and their hashes were checked then.
		return nil
	case err != nil:
		g.opts.Fail(err)
		return err
	case b == nil || b.Last() != claim.Dot || b.Hash.Short() != claim.ShortHash:
		return g.forked(peer, claim.Dot)
	}
	g.verified[claim.Origin] = claim
	return nil
}

func (g *gate) forked(peer string, at vclock.Dot) error {
	return fork{transport.Refuse(
		"%s and %s hold different histories of %s at number %d: its data directory was put back to an older copy, or runs twice; run `region rejoin` there",
		g.opts.Self.Region, peer, at.Origin.Region, at.Seq), at}
}
