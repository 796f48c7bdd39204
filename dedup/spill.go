package dedup

import (
	"maps"
	"slices"

	bolt "go.etcd.io/bbolt"

	"replicator/vclock"
)

// maxReplay is how many numbers, ticks included, the journal may run ahead of
// the file before a spill is due.
const maxReplay = 500_000

// Commit says that all that was added is durable in the journal, which now
// holds held. It is trivial unless the memory table is full while the one
// before it is still unwritten; then it finishes that spill itself.
func (x *Index) Commit(held vclock.Clock) error {
	x.front.Lock()
	defer x.front.Unlock()
	if err := x.err(); err != nil {
		return err
	}
	t := x.active
	t.committed, t.held = len(t.entries), held
	switch {
	case t.weight() >= x.opts.SpillAt || numbers(held) >= numbers(x.frozenAt)+maxReplay:
		if !x.freeze() {
			x.work.Lock()
			defer x.work.Unlock()
			if err := x.finishSpill(); err != nil {
				return err
			}
			x.freeze()
		}
	case x.spillAsked.Swap(false):
		x.freeze() // if the worker is busy, Release asks again
	case x.expiryAsked.Swap(false) && x.anyExpired():
		if !x.freeze() {
			x.expiryAsked.Store(true)
		}
	}
	return nil
}

// Release reports whether the journal may drop all that c covers, which it may
// once no replay can need it. If not, the next Commit starts a spill.
func (x *Index) Release(c vclock.Clock) bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	released := x.durable.Covers(c)
	if !released {
		x.spillAsked.Store(true)
	}
	return released
}

func numbers(c vclock.Clock) (n uint64) {
	for _, d := range c {
		n += d.Seq
	}
	return n
}

// freeze hands the active table to the worker, unless that still has one.
func (x *Index) freeze() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.frozen != nil {
		return false
	}
	t := x.active
	t.expireBefore = x.identitiesBefore
	x.frozen, x.frozenAt = t, t.held
	x.active, x.spare = x.spare, nil
	if x.active == nil {
		x.active = newTable(x.opts.SpillAt)
		if len(t.entries) >= x.opts.SpillAt {
			x.active.resize(x.active.usual) // it will fill too
		}
	}
	x.active.held = t.held
	x.signal()
	return true
}

func (x *Index) frozenTable() *table {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.frozen
}

func (x *Index) finishSpill() error {
	for x.err() == nil && x.frozenTable() != nil {
		if err := x.stepSpill(); err != nil {
			return x.fail(err)
		}
	}
	return x.err()
}

// spillCommitted writes out both tables, less what was added since the last
// Commit.
func (x *Index) spillCommitted() error {
	if err := x.finishSpill(); err != nil {
		return err
	}
	t := x.active
	if t.committed == 0 && x.durable.Covers(t.held) {
		return nil
	}
	x.mu.Lock()
	for id, notes := range t.notes {
		t.notes[id] = slices.DeleteFunc(notes, func(n note) bool {
			return !t.held.Has(x.origins.place(n.own).Dot) || !t.held.Has(x.origins.place(n.other).Dot)
		})
	}
	if t.committed < len(t.entries) {
		// The look-ups of the uncommitted events will be replayed, and must
		// meet the runs that they met before.
		x.identitiesBefore = never
	}
	x.mu.Unlock()
	x.freeze()
	return x.finishSpill()
}

// A spill is the progress made in writing the frozen table. The notes go first:
// they are true whether or not the spill is finished, and a replay that writes
// them again changes nothing.
type spill struct {
	pages []pageID // of notes still to write
	run   *builder // nil if no identity is to be kept
}

func (x *Index) newSpill(t *table) *spill {
	s := &spill{pages: slices.Sorted(maps.Keys(t.notes))}
	if t.committed == 0 || t.newest < t.expireBefore {
		return s
	}
	info := emptyRunInfo()
	for _, e := range t.entries[:t.committed] {
		info.Oldest, info.Newest = min(info.Oldest, e.stamp), max(info.Newest, e.stamp)
		info.MinDot, info.MaxDot = min(info.MinDot, e.dot), max(info.MaxDot, e.dot)
	}
	info.Count, info.FirstDue = t.committed, info.Newest
	s.run = x.newBuilder(info, t.sorted())
	return s
}

func (x *Index) stepSpill() error {
	t := x.frozenTable()
	if x.spilling == nil {
		x.spilling = x.newSpill(t)
	}
	s := x.spilling
	if len(s.pages) > 0 {
		return x.file.update(func(tx *bolt.Tx) (err error) {
			s.pages, err = x.storeNotes(tx, t.notes, s.pages)
			if err != nil {
				return err
			}
			return x.putManifest(tx, x.durable, x.runs) // for the origins that the notes name
		})
	}

	// Runs expire only here, together with the position that covers every
	// look-up which could have met them.
	runs := slices.DeleteFunc(slices.Clone(x.runs), func(r *run) bool { return r.Newest < t.expireBefore })
	finish := func(tx *bolt.Tx) error { return x.putManifest(tx, t.held, runs) }
	if s.run == nil {
		if err := x.file.update(finish); err != nil {
			return err
		}
	} else {
		runs = withRun(runs, s.run.run)
		if done, err := x.advance(s.run, finish); err != nil || !done {
			return err
		}
	}
	x.mu.Lock()
	x.spilling, x.durable = nil, t.held
	x.setRuns(runs)
	t.reset()
	x.frozen, x.spare = nil, t
	x.mu.Unlock()
	return x.cacheFilters()
}
