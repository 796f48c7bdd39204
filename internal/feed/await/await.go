// Package await lets a request wait for its region: for a condition on the journal or the fold,
// or for all that a client's cursor covers.
package await

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"replicator/internal/base/clock"
	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/base/units"
	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/journal/ingest"
	"replicator/internal/mesh/membership"
	"replicator/internal/mesh/settle"
	"replicator/internal/mesh/views"
	"replicator/vclock"
)

// DefaultTimeout bounds the wait of a request that names no timeout.
const DefaultTimeout = 10 * time.Second

// After makes a request wait until the region has all that a cursor covers.
type After struct {
	Cursor string
	// Timeout bounds that wait, and the wait for an acknowledgement. Zero means DefaultTimeout.
	Timeout time.Duration
}

// Limit returns the timeout, or the default.
func (a After) Limit() time.Duration { return cmp.Or(a.Timeout, DefaultTimeout) }

// Waiter is safe for concurrent use.
type Waiter struct {
	Self    vclock.Origin
	Journal *journal.Journal
	Fold    *fold.Fold
	Members *membership.Live
	Writer  *ingest.Writer
	Clock   clock.Clock
	// Yield is set in a region that is stepped. The waiter then calls it instead of blocking.
	Yield func()
	// Follows reports whether another node leads the region, and so may hold more of its events. It may be nil.
	Follows func() bool
	// Life ends when the region stops, and so ends every wait.
	Life context.Context
}

// Running returns an error once the region has stopped.
func (w *Waiter) Running() error {
	if w.Life.Err() == nil {
		return nil
	}
	return problem.New(problem.Unavailable, "%s is not running, so use another region: %w", w.Self.Region, context.Cause(w.Life))
}

// Awaited returns the members that settling waits for. This region is among them, unless it is away.
func (w *Waiter) Awaited() member.Set {
	members := w.Fold.Members()
	// A failure to read the views stops the fold, and so the region.
	held, _ := w.Fold.Views()
	awaited, _ := held.Awaited(members)
	return awaited
}

// View returns the latest view that this region has heard of.
func (w *Waiter) View() views.View {
	held, _ := w.Fold.Views()
	return held.Latest()
}

// Away returns the members that settling goes on without.
func (w *Waiter) Away() member.Set { return w.View().Away.Meet(w.Fold.Members().All) }

// WaitingFor names the peers that keep events or log time from settling here.
func (w *Waiter) WaitingFor() []string {
	return settle.WaitingFor(w.Journal.Heads(), w.others(w.Awaited()), ingest.TickEvery)
}

// Silent names the peers that hold log time back.
func (w *Waiter) Silent() []string {
	return settle.Silent(w.Journal.Heads(), w.others(w.Awaited()), ingest.TickEvery)
}

// Peers returns the other members, away or present, that are not being removed.
func (w *Waiter) Peers() member.Set { return w.others(w.Fold.Members().Survivors()) }

func (w *Waiter) others(members member.Set) member.Set {
	return slices.DeleteFunc(slices.Clone(members), func(m member.Member) bool { return m.Region == w.Self.Region })
}

// Until waits up to limit for a condition on the journal or, if settled, on the
// fold too. It reports whether the condition came true.
func (w *Waiter) Until(ctx context.Context, limit time.Duration, settled bool, condition func() bool) (bool, error) {
	return w.UntilIn(ctx, journal.Query{}, limit, settled, condition)
}

// UntilIn is Until for a condition that only some of the journal's batches can make true.
func (w *Waiter) UntilIn(ctx context.Context, q journal.Query, limit time.Duration, settled bool, condition func() bool) (bool, error) {
	if w.Yield != nil {
		return w.poll(ctx, limit, condition)
	}
	var expired <-chan time.Time
	for {
		grown, folded := w.Journal.ChangedFor(q), (<-chan struct{})(nil)
		if settled {
			folded = w.Fold.Changed()
		}
		if condition() {
			return true, nil
		}
		if limit <= 0 {
			return false, nil
		}
		if expired == nil {
			expired = w.Clock.After(limit)
		}
		select {
		case <-grown:
		case <-folded:
		case <-expired:
			return condition(), nil // a reader's cursor passes what has come in other streams
		case <-ctx.Done():
			return false, ctx.Err()
		case <-w.Life.Done():
			return false, w.Running()
		}
	}
}

// poll is Until for a region that is stepped.
func (w *Waiter) poll(ctx context.Context, limit time.Duration, condition func() bool) (bool, error) {
	for deadline := w.Clock.Elapsed() + limit; !condition(); {
		if w.Clock.Elapsed() >= deadline {
			return false, nil
		}
		w.Yield()
		if err := cmp.Or(ctx.Err(), w.Running()); err != nil {
			return false, err
		}
	}
	return true, nil
}

// AwaitCursor waits until the region holds, or has settled, what a request's cursor covers.
func (w *Waiter) AwaitCursor(ctx context.Context, after After, settled bool) error {
	if err := w.Running(); err != nil || after.Cursor == "" {
		return err
	}
	c, err := w.ParseCursor("after", after.Cursor)
	if err != nil {
		return err
	}
	if c.Order == journal.Derived {
		return problem.New(problem.Invalid, "`after` is a cursor of a derived stream; pass the cursor of a publish")
	}
	if settled {
		defer w.Writer.Expedite()()
	}
	reached, err := w.Until(ctx, after.Limit(), settled, func() bool {
		c.Clock = w.Attainable(c.Clock)
		if settled {
			return settle.Reached(c.Clock, w.Journal.Heads(), w.Fold.Progress().Done)
		}
		return w.Journal.Heads().Clock().Covers(c.Clock)
	})
	if reached || err != nil {
		return err
	}
	verb, waiting := "settled", w.WaitingFor()
	if held := w.Journal.Heads(); !held.Clock().Covers(c.Clock) {
		verb, waiting = "received", nil
		for _, d := range c.Clock {
			if !held.Has(d) {
				waiting = append(waiting, d.Origin.Region)
			}
		}
	}
	return problem.New(problem.Timeout, "after %s, %s has not %s all that `after` covers: it waits for %s; nothing was done, so try again or raise `timeout`",
		units.FormatDuration(after.Limit()), w.Self.Region, verb, cmp.Or(strings.Join(waiting, ", "), "its fold"))
}
