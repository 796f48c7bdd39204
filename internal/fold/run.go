package fold

import (
	"context"
	"time"

	"replicator/internal/base/clock"
	"replicator/internal/mesh/settle"
	"replicator/vclock"
)

// Run steps the fold until ctx ends or something is damaged. It rests when the pacer says so,
// to let the publishes of self go first.
func (f *Fold) Run(ctx context.Context, self vclock.Origin) error {
	pacer, c := settle.Pacer{Self: self}, f.opts.Clock
	for ctx.Err() == nil {
		grown, began, before := f.opts.Journal.Changed(), c.Elapsed(), f.Progress().Heads
		worked, err := f.Step()
		if err != nil {
			return err
		}
		rest := pacer.Rest(began, c.Elapsed(), f.opts.Journal.Heads(), before, f.Progress().Heads)
		if !worked {
			// Room can return while the journal stands still.
			var retry <-chan time.Time
			if f.Paused() {
				retry = c.After(retryEvery)
			}
			select {
			case <-grown:
			case <-retry:
			case <-ctx.Done():
			}
		} else if rest > 0 {
			_ = clock.Sleep(ctx, c, rest) // the loop sees the end of ctx
		}
	}
	return nil
}

// HasBacklog reports whether much has been waiting for long to be folded.
func (f *Fold) HasBacklog() bool { return settle.Backlog(f.opts.Journal.Heads(), f.Progress().Heads) }
