// Package settle puts a journal's batches in settled order, and says when one
// has settled: when every member holds it, and nothing can still come before it.
package settle

import (
	"slices"

	"replicator/internal/base/member"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// Settled reports whether b has settled in a region that holds the given heads.
//
// A member's batch that covers b is stamped after b, and so are all of that
// member's later ones; its earlier ones are held. A tick carries nothing that
// could be lost, so it needs only the stamps.
func Settled(b *batch.Batch, held batch.Heads, members []member.Member) bool {
	for _, m := range members {
		head := held.OfMember(m)
		if b.Kind == batch.Tick && head.Stamp < b.Stamp || b.Kind != batch.Tick && !head.Has(b.Last()) {
			return false
		}
	}
	return true
}

// Order merges the origins of a journal by (stamp, origin, number). It belongs
// to one goroutine.
type Order struct {
	journal *journal.Journal
	stream  string
	from    vclock.Clock
	lanes   []*lane
}

// lane is one origin's batches.
type lane struct {
	origin vclock.Origin
	reader *journal.Reader
	next   *batch.Batch
	// passed is the last number that is not waiting in next.
	passed uint64
}

// NewOrder gives the batches that from does not wholly cover: all of them, or
// those of one stream.
func NewOrder(j *journal.Journal, from vclock.Clock, stream string) *Order {
	return &Order{journal: j, stream: stream, from: from}
}

// Peek returns the first batch that is within the given clock, or nil. The
// journal must hold all that the clock covers.
func (o *Order) Peek(within vclock.Clock) (first *batch.Batch, err error) {
	for _, limit := range within {
		l := o.lane(limit.Origin)
		if l.next == nil && l.passed < limit.Seq {
			l.next, err = l.reader.Next()
			if err != nil {
				return nil, err
			}
			l.passed = l.reader.Passed().Get(l.origin)
		}
		if b := l.next; b != nil && b.First <= limit.Seq && (first == nil || b.Place(0).Compare(first.Place(0)) < 0) {
			first = b
		}
	}
	return first, nil
}

// Pop passes b, which Peek has just returned.
func (o *Order) Pop(b *batch.Batch) {
	l := o.lane(b.Origin)
	l.next, l.passed = nil, b.Last().Seq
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
