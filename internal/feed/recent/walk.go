// Package recent reads a stream backward: a published one against live order, and
// a derived one by position. Each identity comes once, and the work of a call is bounded.
package recent

import (
	"bytes"
	"context"
	"math"
	"slices"

	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

const (
	// Budget is how many bytes a walk reads and unpacks before it stops, give or take one batch.
	Budget = 32 << 20
	// eventCost is what an event counts for beyond its bytes.
	eventCost = 64
	// The fold waits while at most this many derived events are read, of which so many bytes are kept.
	derivedAtOnce      = 128
	derivedBytesAtOnce = 4 << 20
)

// Source is the region that is read.
type Source struct {
	Journal *journal.Journal
	Fold    *fold.Fold
}

// Visit is given a stored event, which is valid during the call. It returns false to stop before that event.
type Visit func(raw []byte, at vclock.Place) bool

// stored is a copy of an event that a walk has met.
type stored struct {
	raw []byte
	at  vclock.Place
}

// End returns the position after a stream's newest event.
func (s Source) End(stream string) journal.Cursor {
	if derived.Is(stream) {
		return journal.Cursor{Order: journal.Derived, Stream: journal.StreamTag(stream), Position: math.MaxUint64}
	}
	return journal.Cursor{Order: journal.Live, Stream: journal.StreamTag(stream), Clock: s.Journal.Heads().Clock()}
}

// Walk visits the events that left covers, newest first, and takes them out of it.
// It reports whether it stopped before the oldest that is retained.
func (s Source) Walk(ctx context.Context, stream string, left *journal.Cursor, budget int, visit Visit) (more bool, err error) {
	if derived.Is(stream) {
		return s.walkDerived(ctx, stream, &left.Position, budget, visit)
	}
	return s.walkJournal(ctx, stream, &left.Clock, budget, visit)
}

func (s Source) walkJournal(ctx context.Context, stream string, left *vclock.Clock, budget int, visit Visit) (more bool, err error) {
	var unpacker batch.Unpacker
	for r := s.Journal.NewBackReader(stream, *left); budget > 0 && ctx.Err() == nil; *left = r.Left() {
		stretch, err := r.Previous()
		if stretch == nil || err != nil {
			return false, err
		}
		for _, b := range stretch.Batches {
			if budget <= 0 {
				return true, nil
			}
			events, err := unpacker.Unpack(b)
			if err != nil {
				return false, err
			}
			// A live feed gives the first copy of a twin, which is the last that a backward walk meets.
			before := upTo(*left, b.Origin, b.First-1)
			repeats, err := s.Fold.Delivered(b, s.Journal.Cuts().ClampAll(before))
			if err != nil {
				return false, err
			}
			for i, raw := range slices.Backward(events) {
				at := b.Place(i)
				budget -= len(raw) + eventCost
				if left.Has(at.Dot) && !repeats.Has(i) && !visit(raw, at) {
					*left = upTo(*left, b.Origin, at.Seq)
					return true, nil
				}
			}
			*left = before
		}
		budget -= stretch.Cost
	}
	return true, ctx.Err()
}

// upTo returns c with no more of one origin than the given number.
func upTo(c vclock.Clock, origin vclock.Origin, seq uint64) (lowered vclock.Clock) {
	for _, d := range c {
		if d.Origin == origin {
			d.Seq = min(d.Seq, seq)
		}
		if d.Seq > 0 {
			lowered = append(lowered, d)
		}
	}
	return lowered
}

func (s Source) walkDerived(ctx context.Context, stream string, left *uint64, budget int, visit Visit) (more bool, err error) {
	// A scan goes forward, so what it reads beyond derivedBytesAtOnce is wasted. It takes more only while they are small.
	for atOnce := uint64(1); budget > 0 && ctx.Err() == nil; {
		var some []stored
		before := budget
		err := s.Fold.View(func(v fold.View) error {
			trimmed, length := v.Derived.Extent(stream)
			last, size := min(*left, length), 0
			return v.Derived.Scan(stream, max(trimmed, last-min(last, atOnce)), last, func(raw []byte, at vclock.Place) bool {
				some, size, budget = append(some, stored{bytes.Clone(raw), at}), size+len(raw), budget-len(raw)-eventCost
				for size > derivedBytesAtOnce && len(some) > 1 {
					size -= len(some[0].raw)
					some = slices.Delete(some, 0, 1)
				}
				return true
			})
		})
		if len(some) == 0 || err != nil {
			return false, err
		}
		atOnce = min(2*atOnce, derivedAtOnce, max(1, atOnce*derivedBytesAtOnce/uint64(before-budget)))
		for _, e := range slices.Backward(some) {
			*left = e.at.Seq
			if !visit(e.raw, e.at) {
				return true, nil
			}
			*left--
		}
	}
	return true, ctx.Err()
}
