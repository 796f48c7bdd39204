// Package settle reads a journal's batches in settled order. Package views says what that order is, and
// when a batch has settled: when every present member holds it, and nothing can still come before it.
package settle

import (
	"cmp"
	"slices"

	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/views"
	"replicator/vclock"
)

// Entry is a batch at its place in settled order. The zero Entry stands for none.
type Entry struct {
	*batch.Batch
	// LogTime is the time at which the batch stands. Readers go by it, and not by the batch's stamp.
	LogTime vclock.Stamp
	// Late is set for a batch that stands just before another, its Anchor, and takes that one's stamp as its log time.
	Late   bool
	Anchor vclock.Place
	// View is the one in which the batch settles. Only Order.Next sets it.
	View views.View
}

// OnTime places a batch at its own stamp.
func OnTime(b *batch.Batch) Entry { return Brought(b, b.Place(b.Count-1)) }

// Brought places a batch by its anchor, which may be its own last event.
func Brought(b *batch.Batch, anchor vclock.Place) Entry {
	return Entry{Batch: b, LogTime: anchor.Stamp, Late: anchor.Dot != b.Last(), Anchor: anchor}
}

// before reports whether e comes before another entry in settled order.
func (e Entry) before(other Entry) bool {
	return cmp.Or(e.Anchor.Compare(other.Anchor), e.Place(0).Compare(other.Place(0))) < 0
}

// Placer returns a batch that has settled, at its place.
type Placer func(*batch.Batch) (Entry, error)

// Order merges the origins of a journal in settled order. It belongs to one goroutine.
type Order struct {
	journal *journal.Journal
	stream  string
	from    vclock.Clock
	place   Placer
	lanes   []*lane
	fronts  []*batch.Batch
}

// lane is one origin's batches.
type lane struct {
	origin vclock.Origin
	reader *journal.Reader
	// next has no place until it is peeked at.
	next Entry
	// passed is the last number that is not waiting in next.
	passed uint64
}

// NewOrder gives the batches that from does not wholly cover: all of them, or
// those of one stream.
func NewOrder(j *journal.Journal, from vclock.Clock, stream string, place Placer) *Order {
	return &Order{journal: j, stream: stream, from: from, place: place}
}

// Next returns the batch that settles next, if one does. It is for the fold, whose order has every stream.
func (o *Order) Next(held views.Held, ms views.Members) (_ Entry, settled bool, _ error) {
	o.fronts = o.fronts[:0]
	for i := range held.Heads {
		l, err := o.advance(held.Heads[i].Dot)
		if err != nil {
			return Entry{}, false, err
		}
		if l != nil {
			o.fronts = append(o.fronts, l.next.Batch)
		}
	}
	step, settled := held.Next(o.fronts, held.Heads, ms)
	if !settled {
		return Entry{}, false, nil
	}
	next := Brought(step.Batch, step.Anchor)
	next.View = step.View
	return next, true, nil
}

// Peek returns the first batch that is within the given clock, if any. All that the clock covers must have settled.
func (o *Order) Peek(within vclock.Clock) (first Entry, _ error) {
	for _, limit := range within {
		l, err := o.advance(limit)
		if err == nil && l != nil && l.next.LogTime == 0 {
			l.next, err = o.place(l.next.Batch)
		}
		if err != nil {
			return Entry{}, err
		}
		if l != nil && (first.Batch == nil || l.next.before(first)) {
			first = l.next
		}
	}
	return first, nil
}

// advance reads an origin's next batch. It returns that origin's lane, if the batch is within the limit.
func (o *Order) advance(limit vclock.Dot) (_ *lane, err error) {
	l := o.lane(limit.Origin)
	if l.next.Batch == nil && l.passed < limit.Seq {
		l.next.Batch, err = l.reader.Next()
		if err != nil {
			return nil, err
		}
		l.passed = l.reader.Passed().Get(l.origin)
	}
	if l.next.Batch == nil || l.next.First > limit.Seq {
		return nil, nil
	}
	return l, nil
}

// Pop passes b, which Next or Peek has just returned.
func (o *Order) Pop(b Entry) {
	l := o.lane(b.Origin)
	l.next, l.passed = Entry{}, b.Last().Seq
}

// Passed covers where the order began, and all that it has passed within the given clock.
func (o *Order) Passed(within vclock.Clock) vclock.Clock {
	passed := o.from
	for _, l := range o.lanes {
		passed = passed.With(vclock.Dot{Origin: l.origin, Seq: min(l.passed, within.Get(l.origin))})
	}
	return passed
}

func (o *Order) lane(origin vclock.Origin) *lane {
	i := slices.IndexFunc(o.lanes, func(l *lane) bool { return l.origin == origin })
	if i < 0 {
		reader := o.journal.NewReader(o.from, journal.Query{Origin: origin, Stream: o.stream})
		i, o.lanes = len(o.lanes), append(o.lanes, &lane{origin: origin, reader: reader, passed: o.from.Get(origin)})
	}
	return o.lanes[i]
}
