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

func (d *Driver) countDecision(name string, rec sagaevent.Record, at vclock.Place) {
	if rec.First != nil {
		d.count(tally.SagasStarted, name, at)
	}
	switch rec.Move {
	case saga.Move{Kind: saga.Complete}:
		d.count(tally.SagasCompleted, name, at)
	case saga.Move{Kind: saga.FinishUndo}:
		d.count(tally.SagasCompensated, name, at)
	}
}

// count counts an event of a saga's stream, if this node wrote it.
func (d *Driver) count(kind tally.Kind, name string, at vclock.Place) {
	if at.Origin == d.opts.Self && !d.follower.Load() && !d.uncounted.Has(at.Dot) {
		d.tally.Add(kind, name, 1)
	}
}
