package foldtest

import (
	"math/rand/v2"
	"slices"

	"replicator/internal/journal/batch"
	"replicator/internal/journal/batch/batchtest"
	"replicator/vclock"
)

// Delivery returns the batches in a random order that the causal gate allows.
func (h *History) Delivery(rng *rand.Rand) []*batch.Batch {
	all := batchtest.History{Batches: h.Batches}
	for _, b := range h.Batches {
		if !slices.Contains(all.Origins, b.Origin) {
			all.Origins = append(all.Origins, b.Origin)
		}
	}
	return all.Delivery(rng)
}

// Reticked returns a finished history with other ticks, to be replayed and not
// added to. Events keep their places and clocks, which derived events quote. So
// ticks are moved in time but keep their numbers, and the extra ones come from
// one more member, which does nothing else.
func (h *History) Reticked(rng *rand.Rand) *History {
	out := &History{t: h.t, Now: h.Now, Members: append(slices.Clone(h.Members), "ticker"), drafts: map[*batch.Batch]batch.Draft{}}
	heads := map[vclock.Dot]batch.Head{}
	for _, b := range h.Batches {
		by, stamp := batch.Author{Origin: b.Origin}, b.Stamp
		for _, dep := range b.Deps {
			by.Held = append(by.Held, heads[dep.Dot])
		}
		// The last ticks stay, so that log time ends where it did.
		isLast := slices.ContainsFunc(h.regions, func(r region) bool { return r.Origin == b.Origin && r.Held.Of(r.Origin).Dot == b.Last() })
		if b.Kind == batch.Tick && !isLast && len(by.Held) > 0 {
			stamp = between(rng, by.Held.Stamp(), stamp)
		}
		heads[b.Last()] = by.Held.With(out.build(h.drafts[b], by, stamp)).Of(b.Origin)
	}

	settled := slices.SortedFunc(slices.Values(out.Batches), func(a, b *batch.Batch) int { return a.Place(0).Compare(b.Place(0)) })
	ticker := batch.Author{Origin: vclock.Origin{Region: "ticker", Incarnation: 1}}
	for _, b := range settled {
		if last := ticker.Held.Stamp(); last > 0 && last < b.Stamp && rng.IntN(3) == 0 {
			ticker.Held = ticker.Held.With(out.build(batch.Draft{}, ticker, between(rng, last, b.Stamp)))
		}
		ticker.Held = ticker.Held.With(b)
	}
	out.build(batch.Draft{}, ticker, ticker.Held.Stamp()+1)
	return out
}

// between returns a stamp above one, and not above another.
func between(rng *rand.Rand, above, most vclock.Stamp) vclock.Stamp {
	return most - vclock.Stamp(rng.Int64N(int64(most-above)))
}
