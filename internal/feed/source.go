package feed

import (
	"context"

	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/mesh/settle"
)

// Source reads a region's streams as they stand, and never waits.
type Source struct {
	Journal *journal.Journal
	Fold    *fold.Fold
}

// Read fills page with the events of a stream that follow its cursor, and moves
// the cursor. A page that is not full has reached the end.
func (s Source) Read(ctx context.Context, stream string, page *PageBuilder) error {
	switch page.Cursor.Order {
	case journal.Settled:
		return s.readSettled(ctx, stream, page)
	case journal.Derived:
		return s.readDerived(ctx, stream, page)
	default:
		return s.readLive(ctx, stream, page)
	}
}

func (s Source) readLive(ctx context.Context, stream string, page *PageBuilder) error {
	// A filter that matches nothing must not chase a busy stream for ever.
	end := s.Journal.Heads()
	r := s.Journal.NewReader(page.Cursor.Clock, journal.Query{Stream: stream})
	for ctx.Err() == nil {
		b, err := r.Next()
		if err != nil {
			return err
		}
		page.Cursor.Clock = r.Passed()
		if b == nil || !end.Has(b.Last()) {
			return nil
		}
		delivered, err := s.Fold.Delivered(b, page.Cursor.Clock)
		if err != nil {
			return err
		}
		if err := page.addBatch(b, delivered); err != nil || page.Full() {
			return err
		}
	}
	return ctx.Err()
}

func (s Source) readSettled(ctx context.Context, stream string, page *PageBuilder) error {
	end := s.Fold.Progress().Heads.Clock()
	order := settle.NewOrder(s.Journal, page.Cursor.Clock, stream, s.Fold.Place)
	for ctx.Err() == nil {
		b, err := order.Peek(end)
		if err != nil {
			return err
		}
		page.Cursor.Clock = order.Passed(end)
		if b.Batch == nil {
			return nil
		}
		dropped, err := s.Fold.Dropped(b.Batch)
		if err != nil {
			return err
		}
		// The verdict on a batch goes once the batch is trimmed, which may be just now.
		if s.Journal.Trimmed().Has(b.Last()) {
			return journal.ErrTrimmed
		}
		if err := page.addBatch(b.Batch, dropped); err != nil || page.Full() {
			return err
		}
		order.Pop(b)
	}
	return ctx.Err()
}

// SkipTrimmed moves a cursor of a stream past all that has been trimmed.
func (s Source) SkipTrimmed(stream string, c *journal.Cursor) error {
	if c.Order != journal.Derived {
		c.Clock = c.Clock.Merge(s.Journal.Trimmed().Clock())
		return nil
	}
	return s.Fold.View(func(v fold.View) error {
		trimmed, _ := v.Derived.Extent(stream)
		c.Position = max(c.Position, trimmed)
		return nil
	})
}

// End returns the cursor that follows all that a stream has now.
func (s Source) End(stream string, order journal.Order) (end journal.Cursor, err error) {
	end.Order = order
	switch order {
	case journal.Derived:
		err = s.Fold.View(func(v fold.View) error {
			_, end.Position = v.Derived.Extent(stream)
			return nil
		})
	case journal.Settled:
		end.Clock = s.Fold.Progress().Heads.Clock()
	default:
		end.Clock = s.Journal.Heads().Clock()
	}
	return end, err
}
