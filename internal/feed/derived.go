package feed

import (
	"context"

	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/vclock"
)

// derivedAtOnce bounds the events that a reader looks at while the fold waits for it.
const derivedAtOnce = 1024

func (s Source) readDerived(ctx context.Context, stream string, page *PageBuilder) error {
	for more := true; more && !page.full(); {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := s.Fold.View(func(v fold.View) error {
			trimmed, length := v.Derived.Extent(stream)
			if page.Cursor.Position < trimmed {
				return journal.ErrTrimmed
			}
			end := min(length, page.Cursor.Position+derivedAtOnce)
			more = end < length && page.Cursor.Position < end
			return v.Derived.Scan(stream, page.Cursor.Position, end, func(raw []byte, at vclock.Place) bool {
				page.Cursor.Position = at.Seq
				if page.Filter.Matches(raw, at) {
					page.add(raw, at)
					if page.EachCursor {
						page.Cursors = append(page.Cursors, page.Cursor.String())
					}
				}
				return !page.full()
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
