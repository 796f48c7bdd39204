package links

import (
	"errors"
	"slices"
	"sync"

	"replicator/internal/batch"
	"replicator/internal/journal"
	"replicator/transport"
	"replicator/vclock"
)

// gate lets a batch through to the writer once all that its clock names has gone
// before it, with the same hashes. It holds no batch back itself: the link that
// offered one keeps it, and reads nothing more meanwhile.
type gate struct {
	opts *Options

	mu sync.Mutex
	// passed is the last batch of each other origin that went through.
	passed batch.Heads
	// queued holds the ends of the batches that went through and may not be in the journal yet.
	queued []batch.Dep
	// agreed is the last claim about each origin that was looked up and found true.
	agreed map[vclock.Origin]batch.Dep
}

// outcome is what became of a batch that was offered.
type outcome int

const (
	taken outcome = iota
	alreadyHeld
	lacksCause
	tooEarly
)

func newGate(opts *Options) *gate {
	return &gate{opts: opts, passed: opts.Journal.Heads(), agreed: map[vclock.Origin]batch.Dep{}}
}

func (g *gate) head(o vclock.Origin) batch.Head {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.passed.Of(o)
}

// offer takes b from a peer if it can. sum is b.Sum. With lacksCause it returns
// the origin of what is missing.
func (g *gate) offer(peer string, b *batch.Batch, sum batch.Hash) (outcome, vclock.Origin, error) {
	var none vclock.Origin
	g.mu.Lock()
	defer g.mu.Unlock()
	end := batch.Dep{Dot: b.Last(), ShortHash: b.Hash.Short()}
	if held, err := g.holds(peer, end); held || err != nil {
		return alreadyHeld, none, err
	}
	if b.Stamp > vclock.StampOf(g.opts.Time.Now()).Add(g.opts.MaxSkew) {
		return tooEarly, none, nil
	}
	for _, dep := range b.Deps {
		if held, err := g.holds(peer, dep); !held || err != nil {
			return lacksCause, dep.Origin, err
		}
	}
	previous := g.passed.Of(b.Origin)
	if b.First != previous.Seq+1 {
		return 0, none, g.forked(peer, vclock.Dot{Origin: b.Origin, Seq: b.First})
	}
	if b.Stamp <= previous.Stamp || batch.Chain(previous.Hash, sum) != b.Hash {
		return 0, none, errors.New("a batch arrived damaged: it does not extend its origin's hash chain")
	}

	durable := g.opts.Journal.Heads()
	for len(g.queued) > 0 && durable.Has(g.queued[0].Dot) {
		g.queued = g.queued[1:]
	}
	g.passed, g.queued = g.passed.With(b), append(g.queued, end)
	g.opts.Writer.Take(b)
	return taken, none, nil
}

// checkHistory compares what a peer holds with what this region does.
func (g *gate) checkHistory(peer string, claims []batch.Dep) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, claim := range claims {
		if _, err := g.holds(peer, claim); err != nil {
			return err
		}
	}
	return nil
}

// holds reports whether the batch that ends at claim has gone through. It
// returns a refusal if this region's history cannot have that batch in it.
func (g *gate) holds(peer string, claim batch.Dep) (bool, error) {
	self, region := g.opts.Self, claim.Origin.Region
	head := g.passed.OfRegion(region)
	if region == self.Region {
		head = g.opts.Journal.Heads().Of(self)
		head.Origin = self
	}
	switch {
	case head.Origin != claim.Origin && head.Origin.Region != "":
		return false, transport.Refuse("%s knows incarnation %016x of %s, and %s knows %016x: %s was started on an empty data directory, or belongs to another mesh",
			self.Region, head.Origin.Incarnation, region, peer, claim.Origin.Incarnation, region)
	case head.Origin != claim.Origin && !slices.Contains(g.opts.Members, region):
		return false, transport.Refuse("%s knows %s, which %s does not have as a member", peer, region, self.Region)
	case claim.Seq > head.Seq && region == self.Region:
		return false, transport.Refuse("%s holds the history of %s up to number %d, but %s itself only up to %d: its data directory was put back to an older copy",
			peer, region, claim.Seq, region, head.Seq)
	case claim.Seq > head.Seq:
		return false, nil
	case claim.Seq == 0, claim.Seq == head.Seq && claim.ShortHash == head.Hash.Short():
		return true, nil
	}
	return true, g.checkHash(peer, claim)
}

func (g *gate) checkHash(peer string, claim batch.Dep) error {
	claim.SettledCost = 0
	if g.agreed[claim.Origin] == claim {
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
		// Every member had covered it, and that was checked then.
		return nil
	case err != nil:
		g.opts.Fail(err)
		return err
	case b == nil || b.Last() != claim.Dot || b.Hash.Short() != claim.ShortHash:
		return g.forked(peer, claim.Dot)
	}
	g.agreed[claim.Origin] = claim
	return nil
}

func (g *gate) forked(peer string, at vclock.Dot) error {
	return transport.Refuse("%s and %s hold different histories of %s at number %d: its data directory was put back to an older copy, or runs twice",
		g.opts.Self.Region, peer, at.Origin.Region, at.Seq)
}
