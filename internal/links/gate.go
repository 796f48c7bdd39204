package links

import (
	"slices"
	"sync"

	"replicator/internal/base/member"
	"replicator/internal/fold"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/membership"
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
	// verified is the last claim about each origin that had to be read from the disk, and was
	// true. Journal.Confirms knows only the latest batches that this process appended, and a
	// peer that lags repeats one older claim in each of its batches.
	verified map[vclock.Origin]batch.Dep
	// lost is the fenced members. None of their batches passes until the fence is signed.
	lost   member.Set
	signed bool
}

// outcome is what became of a batch that was offered.
type outcome int

const (
	taken outcome = iota
	alreadyHeld
	lacksCause
	tooEarly
	fencedOff
)

func newGate(opts *Options) *gate {
	return &gate{opts: opts, passed: opts.Journal.Heads(), verified: map[vclock.Origin]batch.Dep{}}
}

func (g *gate) head(o vclock.Origin) batch.Head {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.passed.Of(o)
}

func (g *gate) fence(lost member.Set, signed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lost, g.signed = lost, signed
}

// drained reports whether every batch of a fenced member that has passed is in the journal.
func (g *gate) drained() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	durable, cuts := g.opts.Journal.Heads(), g.opts.Journal.Cuts()
	return !slices.ContainsFunc(g.passed, func(h batch.Head) bool {
		return g.lost.Has(member.Of(h.Origin)) && !durable.Has(cuts.Clamp(h.Dot))
	})
}

// offer gives b, which came from peer, to the writer if it can. sum is b.Sum. A fenced
// member's batch passes only if it is needed: a survivor's batch depends on it. With
// lacksCause, offer also returns the event that is missing.
func (g *gate) offer(peer string, b *batch.Batch, sum batch.Hash, needed bool) (outcome, vclock.Dot, error) {
	var none vclock.Dot
	g.mu.Lock()
	defer g.mu.Unlock()
	end, cuts := batch.Dep{Dot: b.Last(), ShortHash: b.Hash.Short()}, g.opts.Journal.Cuts()
	if cuts.Void(end.Dot) {
		return fencedOff, none, nil
	}
	if held, err := g.matchesJournal(peer, end); held || err != nil {
		return alreadyHeld, none, err
	}
	previous, p := g.passed.Of(b.Origin), g.opts.Fold.Progress()
	if b.First <= previous.Seq {
		return 0, none, g.forked(peer, vclock.Dot{Origin: b.Origin, Seq: b.First})
	}
	if m := member.Of(b.Origin); g.lost.Has(m) && (!g.signed || !needed) || !p.Roster.Members.Has(m) {
		return fencedOff, none, nil
	}
	if b.Stamp > vclock.StampOf(g.opts.Time.Now()).Add(g.opts.MaxSkew) {
		return tooEarly, none, nil
	}
	missing, err := g.missingCause(peer, b, p.Roster)
	if missing != none || err != nil {
		return lacksCause, cuts.Clamp(missing), err
	}
	if b.Stamp <= previous.Stamp || batch.Chain(previous.Hash, sum) != b.Hash {
		return 0, none, transport.Refuse("a batch from %s arrived damaged: it does not extend its origin's hash chain", peer)
	}
	// A tick is exempt, since it carries nothing. A new member's snapshot may hold a tick of a
	// removed member that this region never took.
	if b.Kind != batch.Tick && b.Stamp < p.LogTime() && g.cannotBeLate(b, p) {
		return 0, none, transport.Refuse("%s has a batch of %s that comes before what %s has settled; run `region rejoin` in %[1]s",
			peer, b.Origin.Region, g.opts.Self.Region)
	}

	durable := g.opts.Journal.Heads()
	for len(g.queued) > 0 && durable.Has(cuts.Clamp(g.queued[0].Dot)) {
		g.queued = g.queued[1:]
	}
	g.passed = g.passed.With(b)
	g.queued = append(g.queued, end)
	g.opts.Writer.Take(b)
	return taken, none, nil
}

// missingCause returns an event that b depends on and that has not passed, if there is one. That of a member
// whose addition has yet to settle here comes last, since the addition may be waiting for another of them.
func (g *gate) missingCause(peer string, b *batch.Batch, roster *membership.Roster) (missing vclock.Dot, _ error) {
	for _, dep := range b.Deps {
		held, err := g.matchesJournal(peer, dep)
		switch m := member.Of(dep.Origin); {
		case err != nil:
			return dep.Dot, err
		case held:
		case roster.Removed(m):
			return dep.Dot, transport.Refuse("%s holds more of %s than was agreed when that was removed; run `region rejoin` in %[1]s", peer, m.Region)
		case roster.Members.Has(m):
			return dep.Dot, nil
		default:
			missing = dep.Dot
		}
	}
	return missing, nil
}

// cannotBeLate reports whether b would stand at its own stamp. A failure to read the views stops the fold.
func (g *gate) cannotBeLate(b *batch.Batch, p fold.Progress) bool {
	held, err := g.opts.Fold.Views()
	return err != nil || held.Anchoring(member.Of(b.Origin), p.Presence.View.Number)
}
