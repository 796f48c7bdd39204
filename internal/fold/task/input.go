package task

import (
	"replicator/internal/event"
	"replicator/internal/journal/batch"
	"replicator/vclock"
	"replicator/windowing"
)

// Input is what a task takes at one place in settled order: a list of changes, or a control record.
// It is valid only during the call that it is passed to.
type Input struct {
	// Batch says where the changes come from, and holds the record of a control batch.
	Batch *batch.Batch
	// LogTime is the time of the place. Late is set if that is later than the batch's stamp, and is that of Anchor.
	LogTime vclock.Stamp
	Late    bool
	Anchor  vclock.Place
	Changes []Change
	// Horizon is the retention horizon as it stood, for this task, at this place.
	Horizon vclock.Stamp
}

// Change is one event of a rule's input.
type Change struct {
	Event event.Event
	// At is the event's own stamp, origin and number.
	At vclock.Place
	Op Op
}

// Op says what a change does to the set of events that count.
type Op uint8

// The operations.
const (
	// Added brings an event that counts.
	Added Op = iota
	// Repeated brings a twin of an earlier event, which does not count again.
	Repeated
)

// EventTime returns when an event happened: its time, or else its stamp.
func EventTime(e *event.Event, at vclock.Place, semantics uint64) windowing.Time {
	if t, ok := e.TimeUnder(semantics); ok {
		return windowing.TimeOf(t)
	}
	return windowing.TimeAt(at.Stamp)
}
