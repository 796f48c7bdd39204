package recent

import (
	"bytes"
	"context"
	"slices"

	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/fold"
	"replicator/vclock"
)

// judgedAtOnce bounds the events that are judged while the fold waits. One can fall in a thousand windows.
const judgedAtOnce = 64

// Forecast says what the rules will leave out of a published stream's unsettled events, newest first.
// It uses the query's Stream and Page, and looks at no more events than its limits allow.
func (s Source) Forecast(ctx context.Context, q Query) (wire.Forecast, error) {
	page := wire.Forecast{Rejected: []wire.Report{}, Late: []wire.Report{}}
	left, err := s.startOf(q)
	if err != nil {
		return page, err
	}
	var unsettled []stored
	folded, seen, size := s.Fold.Progress().Heads, 0, 0
	more, err := s.Walk(ctx, q.Stream, &left, Budget, func(raw []byte, at vclock.Place) bool {
		if seen == q.Limit || size >= q.MaxBytes {
			return false
		}
		seen++
		if !folded.Has(at.Dot) {
			unsettled, size = append(unsettled, stored{bytes.Clone(raw), at}), size+len(raw)
		}
		return true
	})
	if err != nil {
		return page, err
	}
	if more && !folded.Clock().Covers(left.Clock) {
		page.Next = pagePrefix + left.String()
	}
	for some := range slices.Chunk(unsettled, judgedAtOnce) {
		err := s.Fold.Exclusive(func(v fold.View) error {
			judge(v, q.Stream, some, &page)
			return ctx.Err()
		})
		if err != nil {
			return page, err
		}
	}
	return page, nil
}

func judge(v fold.View, stream string, events []stored, page *wire.Forecast) {
	for _, s := range events {
		// The fold has reported on one that it has taken meanwhile, and has moved its watermarks past it.
		if v.Heads.Has(s.at.Dot) {
			continue
		}
		e := event.View(s.raw)
		rejected, late := v.Forecast(stream, &e, s.at)
		if rejected != nil {
			page.Rejected = append(page.Rejected, *rejected)
		}
		if late != nil {
			page.Late = append(page.Late, *late)
		}
	}
}
