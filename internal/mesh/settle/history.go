package settle

import (
	"errors"

	"replicator/internal/journal"
	"replicator/vclock"
)

// History merges some streams in settled order. It steps over what is trimmed, also
// while it reads, so its caller must hold back the trimming of all that it needs.
type History struct {
	journal *journal.Journal
	orders  []*Order
	peeked  *Order
}

// NewHistory goes on from what Passed returned. With nil it begins at the oldest that is retained.
func NewHistory(j *journal.Journal, streams []string, passed []vclock.Clock, place Placer) *History {
	h, trimmed := &History{journal: j}, j.Trimmed().Clock()
	for i, stream := range streams {
		from := trimmed
		if passed != nil {
			from = passed[i].Merge(trimmed)
		}
		h.orders = append(h.orders, NewOrder(j, from, stream, place))
	}
	return h
}

// Peek is Order.Peek for all the streams.
func (h *History) Peek(within vclock.Clock) (first Entry, _ error) {
	for i, order := range h.orders {
		b, err := order.Peek(within)
		for errors.Is(err, journal.ErrTrimmed) {
			order = NewOrder(h.journal, order.Passed(within).Merge(h.journal.Trimmed().Clock()), order.stream, order.place)
			h.orders[i] = order
			b, err = order.Peek(within)
		}
		if err != nil {
			return Entry{}, err
		}
		if b.Batch != nil && (first.Batch == nil || b.before(first)) {
			first, h.peeked = b, order
		}
	}
	return first, nil
}

// Pop passes b, which Peek has just returned.
func (h *History) Pop(b Entry) { h.peeked.Pop(b) }

// Passed is Order.Passed for each stream.
func (h *History) Passed(within vclock.Clock) []vclock.Clock {
	passed := make([]vclock.Clock, len(h.orders))
	for i, order := range h.orders {
		passed[i] = order.Passed(within)
	}
	return passed
}
