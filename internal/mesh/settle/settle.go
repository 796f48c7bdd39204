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

// Entry is a batch at its place in settled order. The zero Entry stands for none.
type Entry struct {
	*batch.Batch
	// LogTime is the time at which the batch stands. Readers go by it, and not by the batch's stamp.
	LogTime vclock.Stamp
	// Late is set for a batch that stands later than its stamp.
	Late bool
}

// entryOf places a batch. While settling waits for every member, each stands at its own stamp.
func entryOf(b *batch.Batch) Entry {
	if b == nil {
		return Entry{}
	}
	return Entry{Batch: b, LogTime: b.Stamp}
}

// before reports whether e comes before another entry in settled order.
func (e Entry) before(other Entry) bool { return e.Place(0).Compare(other.Place(0)) < 0 }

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

// Peek returns the first batch that is within the given clock, if any. The
// journal must hold all that the clock covers.
func (o *Order) Peek(within vclock.Clock) (first Entry, err error) {
	for _, limit := range within {
		l := o.lane(limit.Origin)
		if l.next == nil && l.passed < limit.Seq {
			l.next, err = l.reader.Next()
			if err != nil {
				return Entry{}, err
			}
			l.passed = l.reader.Passed().Get(l.origin)
		}
		if e := entryOf(l.next); e.Batch != nil && e.First <= limit.Seq && (first.Batch == nil || e.before(first)) {
			first = e
		}
	}
	return first, nil
}

// Pop passes b, which Peek has just returned.
func (o *Order) Pop(b Entry) {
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
