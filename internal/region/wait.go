package region

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"replicator/dedup"
	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/base/units"
	"replicator/internal/event"
	"replicator/internal/feed"
	"replicator/internal/journal"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

func (a After) timeout() time.Duration { return cmp.Or(a.Timeout, DefaultTimeout) }

// until waits up to limit for a condition on the journal or, if settled, on the
// fold too. It reports whether the condition came true.
func (r *Region) until(ctx context.Context, limit time.Duration, settled bool, condition func() bool) (bool, error) {
	return r.untilIn(ctx, journal.Query{}, limit, settled, condition)
}

// untilIn is until for a condition that only some of the journal's batches can make true.
func (r *Region) untilIn(ctx context.Context, q journal.Query, limit time.Duration, settled bool, condition func() bool) (bool, error) {
	if r.seams.Yield != nil {
		return r.poll(ctx, limit, condition)
	}
	var expired <-chan time.Time
	for {
		grown, folded := r.journal.ChangedFor(q), (<-chan struct{})(nil)
		if settled {
			folded = r.fold.Changed()
		}
		if condition() {
			return true, nil
		}
		if limit <= 0 {
			return false, nil
		}
		if expired == nil {
			expired = r.seams.Clock.After(limit)
		}
		select {
		case <-grown:
		case <-folded:
		case <-expired:
			return condition(), nil // a reader's cursor passes what has come in other streams
		case <-ctx.Done():
			return false, ctx.Err()
		case <-r.life.Done():
			return false, r.running()
		}
	}
}

// poll is until for a region that is stepped.
func (r *Region) poll(ctx context.Context, limit time.Duration, condition func() bool) (bool, error) {
	for deadline := r.seams.Clock.Elapsed() + limit; !condition(); {
		if r.seams.Clock.Elapsed() >= deadline {
			return false, nil
		}
		r.seams.Yield()
		if err := cmp.Or(ctx.Err(), r.running()); err != nil {
			return false, err
		}
	}
	return true, nil
}

// await waits until the region holds, or has settled, what a request's cursor covers.
func (r *Region) await(ctx context.Context, after After, settled bool) error {
	if err := r.running(); err != nil || after.Cursor == "" {
		return err
	}
	c, err := r.parseCursor("after", after.Cursor)
	if err != nil {
		return err
	}
	if c.Order == journal.Derived {
		return problem.New(problem.Invalid, "`after` is a cursor of a derived stream; pass the cursor of a publish")
	}
	if settled {
		defer r.writer.Hurry()()
	}
	reached, err := r.until(ctx, after.timeout(), settled, func() bool {
		c.Clock = r.attainable(c.Clock)
		if settled {
			return feed.Reached(c.Clock, r.journal.Heads(), r.fold.Progress().Done)
		}
		return r.journal.Heads().Clock().Covers(c.Clock)
	})
	if reached || err != nil {
		return err
	}
	verb, waiting := "settled", r.waitingFor()
	if held := r.journal.Heads(); !held.Clock().Covers(c.Clock) {
		verb, waiting = "received", nil
		for _, d := range c.Clock {
			if !held.Has(d) {
				waiting = append(waiting, d.Origin.Region)
			}
		}
	}
	return problem.New(problem.Timeout, "after %s, %s has not %s all that `after` covers: it waits for %s; nothing was done, so try again or raise `timeout`",
		units.FormatDuration(after.timeout()), r.dir.Self.Region, verb, cmp.Or(strings.Join(waiting, ", "), "its fold"))
}

// attainable leaves out of a clock what was stranded with a removed member, and will never come.
func (r *Region) attainable(c vclock.Clock) (attainable vclock.Clock) {
	roster := r.members.Expected(r.roster())
	held := r.journal.Heads()
	for _, d := range c {
		if roster.Removed(member.Of(d.Origin)) {
			d.Seq = min(d.Seq, held.Of(d.Origin).Seq)
		}
		attainable = attainable.With(d)
	}
	return attainable
}

// parseCursor reads a cursor, and makes sure that it comes from this mesh.
func (r *Region) parseCursor(parameter, text string) (journal.Cursor, error) {
	c, err := journal.ParseCursor(text)
	if err != nil {
		return c, problem.New(problem.Invalid, "`%s` is %w", parameter, err)
	}
	held, roster := r.journal.Heads(), r.roster()
	for _, d := range c.Clock {
		m := member.Of(d.Origin)
		known := held.OfMember(m).Origin
		if m == member.Of(r.dir.Self) {
			known = r.dir.Self
		}
		// The addition of a later epoch may have yet to settle here.
		if !roster.Removed(m) && m.Epoch <= roster.Epoch && (!roster.Members.Has(m) || known.Region != "" && known != d.Origin) {
			return c, problem.New(problem.Invalid, "`%s` comes from another mesh, or from a data directory that has been replaced; start without it", parameter)
		}
		if d.Origin == r.dir.Self && !held.Has(d) {
			return c, problem.New(problem.Invalid, "`%s` covers events of %s that it does not hold: its data directory was put back to an older copy", parameter, d.Origin.Region)
		}
	}
	return c, nil
}

func checkName(kind, name string) error {
	if err := event.CheckName(kind, name); err != nil {
		return problem.New(problem.Invalid, "%w", err)
	}
	return nil
}

// watch stops the region if err shows that its files are damaged.
func (r *Region) watch(err error) error {
	if errors.As(err, new(*journal.Damage)) || errors.Is(err, store.ErrDamaged) || errors.Is(err, dedup.ErrDamaged) {
		r.end(err)
		return r.running()
	}
	return err
}
