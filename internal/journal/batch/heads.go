package batch

import (
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/base/member"
	"replicator/vclock"
)

// Head sums up an origin's history as far as one of its batches.
type Head struct {
	// Dot is that batch's last event.
	vclock.Dot
	Hash  Hash
	Stamp vclock.Stamp
	Deps  []Dep
	Share uint64
	// Events and Cost are totals over the whole history.
	Events, Cost uint64
	// Work is the last number that was not a tick's.
	Work uint64
}

// Has reports whether the origin held d by the time of this head.
func (h Head) Has(d vclock.Dot) bool {
	if d.Origin == h.Origin {
		return h.Seq >= d.Seq
	}
	return depOn(h.Deps, d.Origin).Seq >= d.Seq
}

// Clock returns all that the origin held by the time of this head.
func (h Head) Clock() vclock.Clock { return clockOf(h.Deps).With(h.Dot) }

// Credit returns the total Cost that this head's region has room for from o.
func (h Head) Credit(o vclock.Origin) uint64 { return depOn(h.Deps, o).SettledCost + h.Share }

// Heads holds one Head for each origin, sorted by origin. Methods never change
// it, so it can be shared.
type Heads []Head

// Of returns the head of an origin, or the zero Head.
func (hs Heads) Of(o vclock.Origin) Head {
	for i := range hs {
		if hs[i].Origin == o {
			return hs[i]
		}
	}
	return Head{}
}

// OfMember returns the head of a member's origin, or the zero Head.
func (hs Heads) OfMember(m member.Member) Head {
	for i := range hs {
		if member.Of(hs[i].Origin) == m {
			return hs[i]
		}
	}
	return Head{}
}

// Has reports whether the event d is at or before its origin's head.
func (hs Heads) Has(d vclock.Dot) bool { return hs.Of(d.Origin).Seq >= d.Seq }

// With returns the heads after b, which must be its origin's next batch.
func (hs Heads) With(b *Batch) Heads {
	i, found := slices.BinarySearchFunc(hs, b.Origin, func(h Head, o vclock.Origin) int { return h.Origin.Compare(o) })
	hs = slices.Clone(hs)
	if !found {
		hs = slices.Insert(hs, i, Head{})
	}
	h := &hs[i]
	h.Dot, h.Hash, h.Stamp, h.Deps, h.Share = b.Last(), b.Hash, b.Stamp, b.Deps, b.Share
	h.Events += uint64(len(b.IDs))
	h.Cost += b.Cost()
	if b.Kind != Tick {
		h.Work = h.Seq
	}
	return hs
}

// Clock returns the last number of each origin.
func (hs Heads) Clock() vclock.Clock {
	c := make(vclock.Clock, len(hs))
	for i := range hs {
		c[i] = hs[i].Dot
	}
	return c
}

// Stamp returns the latest stamp of any head.
func (hs Heads) Stamp() (latest vclock.Stamp) {
	for i := range hs {
		latest = max(latest, hs[i].Stamp)
	}
	return latest
}

// Totals sums Events and Cost over the origins.
func (hs Heads) Totals() (events, cost uint64) {
	for i := range hs {
		events += hs[i].Events
		cost += hs[i].Cost
	}
	return events, cost
}

// Write encodes the heads for ReadHeads.
func (hs Heads) Write(w *codec.Writer) {
	w.Len(len(hs))
	for _, h := range hs {
		w.Dot(h.Dot)
		w.Raw(h.Hash[:])
		w.Stamp(h.Stamp)
		writeDeps(w, h.Deps)
		for _, n := range []uint64{h.Share, h.Events, h.Cost, h.Work} {
			w.Uint(n)
		}
	}
}

// ReadHeads decodes what Heads.Write wrote.
func ReadHeads(r *codec.Reader) Heads {
	var hs Heads
	for range r.Len() {
		if !r.More() {
			r.Fail()
			return nil
		}
		h := Head{Dot: r.Dot()}
		copy(h.Hash[:], r.Raw(len(h.Hash)))
		h.Stamp, h.Deps = r.Stamp(), readDeps(r)
		h.Share, h.Events, h.Cost, h.Work = r.Uint(), r.Uint(), r.Uint(), r.Uint()
		hs = append(hs, h)
	}
	return hs
}
