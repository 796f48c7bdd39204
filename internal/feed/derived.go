package feed

import (
	"cmp"
	"context"

	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/journal"
	"replicator/vclock"
)

// While the fold waits for it, a reader looks at so many events, or so many of their stored bytes.
const (
	derivedAtOnce      = 1024
	derivedBytesAtOnce = 4 << 20
)

func (s Source) readDerived(ctx context.Context, stream string, page *PageBuilder) error {
	for more := true; more && !page.Full(); {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := s.Fold.View(func(v fold.View) error {
			trimmed, length := v.Derived.Extent(stream)
			if page.Cursor.Position < trimmed {
				return journal.ErrTrimmed
			}
			end := min(length, page.Cursor.Position+derivedAtOnce)
			var failure error
			looked, from := 0, page.Cursor.Position
			err := v.Derived.Skim(stream, from, end, func(stored []byte, at vclock.Place) bool {
				looked += len(stored)
				failure = page.addDerived(v.Derived, stream, stored, at)
				return failure == nil && !page.Full() && looked < derivedBytesAtOnce
			})
			more = from < page.Cursor.Position && page.Cursor.Position < length
			return cmp.Or(err, failure)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// addDerived moves the cursor past an event, and adds it if the filter selects it.
func (p *PageBuilder) addDerived(streams *derived.Streams, stream string, stored []byte, at vclock.Place) error {
	if !p.Filter.Matches(stored, at) {
		p.Cursor.Position = at.Seq
		return nil
	}
	whole, err := streams.Whole(stream, stored)
	if err != nil {
		return err
	}
	p.add(whole, at)
	p.Cursor.Position = at.Seq
	if p.EachCursor {
		p.Cursors = append(p.Cursors, p.Cursor.String())
	}
	return nil
}
