package workflow

import (
	"replicator/internal/base/tally"
	"replicator/internal/workflow/sagaevent"
	"replicator/saga"
	"replicator/vclock"
)

// CountInto counts in t the decisions that this node makes from now on.
func (d *Driver) CountInto(t *tally.Tally) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tally = t
	d.uncounted = d.opts.Journal.Heads().Clock()
}

// Stuck returns how many instances are stuck.
func (d *Driver) Stuck() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.stuck
}

func (d *Driver) count(name string, rec sagaevent.Record, at vclock.Place) {
	if at.Origin != d.opts.Self || d.follower.Load() || d.uncounted.Has(at.Dot) {
		return
	}
	if rec.First != nil {
		d.tally.Add(tally.SagasStarted, name, 1)
	}
	switch rec.Kind {
	case saga.Complete:
		d.tally.Add(tally.SagasCompleted, name, 1)
	case saga.FinishUndo:
		d.tally.Add(tally.SagasCompensated, name, 1)
	}
}
