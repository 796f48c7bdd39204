package region

import (
	"errors"

	"replicator/internal/base/tally"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/fold/keyed"
	"replicator/internal/rules"
	"replicator/vclock"
)

// countedConflicts bounds the open conflicts that are counted while the fold waits.
const countedConflicts = 10_000

// CountInto has the region's work counted. It comes between Open and Run.
func (r *Region) CountInto(t *tally.Tally) {
	r.writer.CountInto(t)
	r.fold.CountInto(t)
	r.sagas.CountInto(t)
}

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
func (r *Region) Vitals() Vitals {
	p := r.fold.Progress()
	v := Vitals{Status: r.Status(), Ready: r.Ready() == nil, Follows: r.Follows(), Rules: p.Rules.Rules, LogTime: p.LogTime(), JournalBytes: r.journal.Size()}
	if room, known := r.writer.Room(); known {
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
func (r *Region) Census() (c Census, _ error) {
	if err := r.running(); err != nil {
		return c, err
	}
	var ofQueues, ofDisk error
	c.Queues, ofQueues = r.Queues()
	c.DiskFree, c.DiskTotal, ofDisk = r.dir.Space()
	c.StuckSagas = r.sagas.Stuck()
	return c, errors.Join(ofQueues, ofDisk, r.watch(r.fold.View(func(v fold.View) error {
		c.OpenConflicts = keyed.CountOpen(v.State, countedConflicts)
		return nil
	})))
}
