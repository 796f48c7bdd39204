// Package compute is the contract between the fold and the rules that it computes.
package compute

import (
	"replicator/event"
	"replicator/internal/batch"
	"replicator/vclock"
)

// Input is a settled batch of events, or a control record. It is valid only
// during the call that it is passed to.
type Input struct {
	Batch  *batch.Batch
	Events []event.Event
	// Dropped holds the events that are twins of earlier ones, and do not count.
	Dropped batch.Set
	// Horizon is where the horizon stood for the task, at this batch.
	Horizon vclock.Stamp
}

// Task computes one rule. It keeps its state in the fold's store, and what it
// emits may depend on nothing but its inputs.
type Task interface {
	// Reads returns the streams and control topics that the task takes.
	Reads() []string
	// Take applies the next batch of one of them, in settled order.
	Take(in *Input) error
	// Tidy is called before each checkpoint, and so at no deterministic moment. It
	// writes out what the task has cached, and may delete what can no longer
	// matter once every member is known to hold all that covered does.
	Tidy(horizon vclock.Stamp, covered vclock.Clock) error
	// Drop deletes the task's state, since its rule is gone.
	Drop(now vclock.Stamp) error
}
