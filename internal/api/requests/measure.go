package requests

import (
	"errors"

	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/fold/keyed"
	"replicator/internal/rules"
	"replicator/vclock"
)

// countedConflicts bounds the open conflicts that are counted while the fold waits.
const countedConflicts = 10_000

// Vitals is what can be known of a region even while its disk hangs.
type Vitals struct {
	wire.Status
	Ready, Follows bool
	Rules          *rules.Rules
	LogTime        vclock.Stamp
	JournalBytes   int64
	// Room is what the disk share has left. It is nil in a node that has not written.
	Room *uint64
}

// Vitals waits for neither the fold nor the disk.
func (h *Handler) Vitals() Vitals {
	p := h.Fold.Progress()
	v := Vitals{Status: h.Status(), Ready: h.Ready() == nil, Follows: h.Follows(), Rules: p.Rules.Rules, LogTime: p.LogTime(), JournalBytes: h.Journal.Size()}
	if room, known := h.Writer.Room(); known {
		v.Room = &room
	}
	return v
}

// Census is what must be read from a region's state.
type Census struct {
	Queues []wire.Queue
	// OpenConflicts is by stream.
	OpenConflicts       map[string]int
	StuckSagas          int
	DiskFree, DiskTotal int64
}

// Census waits for the fold, the sagas and the disk.
func (h *Handler) Census() (c Census, _ error) {
	if err := h.Waiter.Running(); err != nil {
		return c, err
	}
	var ofQueues, ofDisk error
	c.Queues, ofQueues = h.Queues()
	c.DiskFree, c.DiskTotal, ofDisk = h.Dir.Space()
	c.StuckSagas = h.Workflow.Stuck()
	return c, errors.Join(ofQueues, ofDisk, h.StopIfDamaged(h.Fold.View(func(v fold.View) error {
		c.OpenConflicts = keyed.CountOpen(v.State, countedConflicts)
		return nil
	})))
}
