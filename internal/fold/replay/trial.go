package replay

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/task"
	"replicator/internal/mesh/digests"
	"replicator/internal/rules"
	"replicator/vclock"
)

// trial is one version of a rule, computed in a store of its own.
type trial struct {
	*comparison
	task.Env
	// task is nil if this version of the rules lacks the rule.
	task      task.Task
	totals    wire.ReplayTotals
	truncated bool
}

func (c *comparison) newTrial(file string, r *rules.Rules) (*trial, error) {
	state, err := c.scratch.open(file)
	if err != nil {
		return nil, err
	}
	// The region's ledger must not hear of these streams: its peers would see a difference.
	out, err := derived.Load(state, digests.NewLedger(file, alarm.NewBoard(clock.System(), slog.New(slog.DiscardHandler))))
	if err != nil {
		return nil, err
	}
	t := &trial{comparison: c, Env: task.Env{Store: state, Out: out, Members: c.at.Roster.Members.Regions(), Semantics: c.at.Versions.InForce.Semantics, Expiry: c.at.Rules.Expiry}}
	tasks, err := c.Fold.TasksFor(r, t.Env)
	t.task = tasks[c.rule]
	return t, err
}

// compute takes the task through what the fold would, had the rule been new at c.at.
func (t *trial) compute(ctx context.Context) error {
	now := t.at.LogTime()
	t.Out.Now, t.Out.Kept = now, t.at.Horizon
	t.Out.Semantics = t.Semantics
	if err := t.Fold.View(func(v fold.View) error {
		t.truncated = fold.Truncated(v.State, t.task.Reads(), t.at.Horizon)
		return nil
	}); err != nil {
		return err
	}
	if err := t.task.Start(task.Start{Now: now, From: t.at.Horizon, Truncated: t.truncated}); err != nil {
		return err
	}
	t.at.Limit(t.task)
	// What Start says about truncated history is no rejected event.
	_, notices := t.Out.Extent(derived.Rejected)
	if err := t.readHistory(ctx); err != nil {
		return err
	}
	if err := t.task.GoLive(now); err != nil {
		return err
	}
	err := t.fire(ctx, now)
	_, t.totals.Late = t.Out.Extent(derived.Late)
	_, t.totals.Rejected = t.Out.Extent(derived.Rejected)
	t.totals.Rejected -= notices
	return err
}

func (t *trial) readHistory(ctx context.Context) error {
	history := t.Fold.NewHistoryReader(t.task, t.at.Horizon)
	for done := false; !done; {
		err := cmp.Or(ctx.Err(), t.spillIfFull())
		if err != nil {
			return err
		}
		// The least budget does one thing at a time, so that memory is looked at in between.
		done, err = history.Read(t.at, 1)
		if err != nil {
			return err
		}
	}
	t.totals.Events = history.Events - history.Dropped
	return nil
}

// spillIfFull keeps the task's memory bounded.
func (t *trial) spillIfFull() error {
	if t.Store.Dirty()+t.task.Cached() < spillBytes {
		return t.Store.Err()
	}
	return errors.Join(t.task.Tidy(t.at.Horizon, nil), t.scratch.spill(t.Store))
}

// fire does all that is due by a log time.
func (t *trial) fire(ctx context.Context, until vclock.Stamp) error {
	for ctx.Err() == nil {
		if err := t.spillIfFull(); err != nil {
			return err
		}
		due, pending := t.task.Due()
		if !pending || due > until {
			return t.Store.Err()
		}
		if err := t.task.Fire(due); err != nil {
			return err
		}
	}
	return ctx.Err()
}
