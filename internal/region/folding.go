package region

import (
	"context"

	"replicator/internal/base/clock"
	"replicator/internal/mesh/settle"
)

// runFold steps the fold, at the pacer's pace, until ctx ends or something is damaged.
func (r *Region) runFold(ctx context.Context) error {
	pacer, c := settle.Pacer{Self: r.dir.Self}, r.seams.Clock
	for ctx.Err() == nil {
		grown, began, before := r.journal.Changed(), c.Elapsed(), r.fold.Progress().Heads
		worked, err := r.fold.Step()
		if err != nil {
			return err
		}
		if rest := pacer.Rest(began, c.Elapsed(), r.journal.Heads(), before, r.fold.Progress().Heads); !worked {
			select {
			case <-grown:
			case <-ctx.Done():
			}
		} else if rest > 0 {
			_ = clock.Sleep(ctx, c, rest) // the loop sees the end of ctx
		}
	}
	return nil
}

// HasBacklog reports whether much has been waiting for long to be folded.
func (r *Region) HasBacklog() bool { return settle.Backlog(r.journal.Heads(), r.fold.Progress().Heads) }
