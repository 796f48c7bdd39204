package identities

import (
	"context"
	"maps"
	"math"
	"slices"

	bolt "go.etcd.io/bbolt"

	"replicator/dedup"
	dedupfile "replicator/internal/storage/dedupfile"
	"replicator/vclock"
)

const (
	// maxReplay is how many numbers, ticks included, the journal may run ahead of
	// the file before a spill is due.
	maxReplay = 500_000
	// noteWeight is the most heap that a note takes, in identities.
	noteWeight = 3
	// never is the limit below which nothing lies.
	never vclock.Stamp = math.MinInt64
)

// A spill is the frozen identities and their notes, on their way to the file. The
// notes go first: they are true whether or not the spill is finished, and a replay
// that writes them again changes nothing.
type spill struct {
	held      vclock.Clock // the position that the file will have
	notes     notePages
	begun     bool
	unwritten []pageID
}

// Commit says that all that was added is durable in the journal, which now
// holds held. It is trivial unless the memory table is full while the one
// before it is still unwritten; then it finishes that spill itself.
func (x *Index) Commit(held vclock.Clock) error {
	x.front.Lock()
	defer x.front.Unlock()
	if err := x.err(); err != nil {
		return err
	}
	buffered, limit := x.ids.Buffered()
	x.committed, x.held = buffered, held
	if buffered+noteWeight*x.noted >= limit || numbers(held) >= numbers(x.frozenAt)+maxReplay {
		return x.freezeNow()
	}
	spillAsked := x.spillAsked.Swap(false)
	if spillAsked {
		x.freeze() // if the worker is busy, PrepareTrim asks again
		return nil
	}
	expiryAsked := x.expiryAsked.Swap(false)
	if expiryAsked && x.ids.Expired() {
		frozen := x.freeze()
		if !frozen {
			x.expiryAsked.Store(true)
		}
	}
	return nil
}

func numbers(c vclock.Clock) (n uint64) {
	for _, d := range c {
		n += d.Seq
	}
	return n
}

// PrepareTrim reports whether the journal may drop all that c covers, which it may
// once no replay can need it. If not, the next Commit starts a spill.
func (x *Index) PrepareTrim(c vclock.Clock) bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	released := x.durable.Covers(c)
	if !released {
		x.spillAsked.Store(true)
	}
	return released
}

// Expire lets identities stamped below identitiesBefore go, and the notes of
// events stamped below twinsBefore. Identities go in whole runs, with the spill
// that the next Commit starts, so Find may still return older ones.
func (x *Index) Expire(identitiesBefore, twinsBefore vclock.Stamp) {
	x.mu.Lock()
	x.ids.Expire(int64(identitiesBefore))
	x.twinsBefore = twinsBefore
	x.mu.Unlock()
	x.expiryAsked.Store(true)
	x.worker.Wake()
}

// freeze hands what is committed to the worker, unless that still has a spill.
func (x *Index) freeze() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.spilling != nil {
		return false
	}
	x.ids.Freeze(x.committed)
	x.spilling = &spill{held: x.held, notes: x.notes}
	x.frozenAt = x.held
	x.committed, x.notes, x.noted = 0, notePages{}, 0
	x.worker.Wake()
	return true
}

// freezeNow finishes the spill that stands in the way of a freeze, if there is one.
func (x *Index) freezeNow() error {
	frozen := x.freeze()
	if frozen {
		return nil
	}
	x.work.Lock()
	defer x.work.Unlock()
	if err := x.finishSpill(); err != nil {
		return err
	}
	x.freeze()
	return nil
}

// spillCommitted writes out all that is in memory, less what was added since the
// last Commit.
func (x *Index) spillCommitted() error {
	if err := x.finishSpill(); err != nil {
		return err
	}
	if x.committed == 0 && x.durable.Covers(x.held) {
		return nil
	}
	x.mu.Lock()
	for id, notes := range x.notes {
		x.notes[id] = slices.DeleteFunc(notes, func(n note) bool {
			return !x.held.Has(x.origins.place(n.own).Dot) || !x.held.Has(x.origins.place(n.other).Dot)
		})
	}
	x.mu.Unlock()
	if buffered, _ := x.ids.Buffered(); x.committed < buffered {
		// The look-ups of the uncommitted events will be replayed, and must
		// meet the runs that they met before.
		x.ids.Expire(int64(never))
	}
	x.freeze()
	return x.finishSpill()
}

// Run does the background work. It returns nil when ctx ends or the index is
// closed, and otherwise the failure that stopped the index.
func (x *Index) Run(ctx context.Context) error { return x.worker.Run(ctx, x.Step, dedup.ErrClosed) }

// Step does one bounded transaction of background work, a spill before all
// else, and reports whether there was any to do.
func (x *Index) Step() (worked bool, err error) {
	x.work.Lock()
	defer x.work.Unlock()
	if err := x.err(); err != nil {
		return false, err
	}
	x.mu.RLock()
	spilling, twinsBefore := x.spilling, x.twinsBefore
	x.mu.RUnlock()
	worked = true
	switch {
	case spilling != nil:
		err = x.stepSpill(spilling)
	case x.nextSweep < twinsBefore:
		err = x.sweepNotes(twinsBefore)
	default:
		worked, err = x.ids.Compact()
	}
	return worked, x.worker.Fail(err)
}

// finishSpill needs x.front and x.work, which between them keep x.spilling from changing.
func (x *Index) finishSpill() error {
	for x.err() == nil && x.spilling != nil {
		if err := x.stepSpill(x.spilling); err != nil {
			return x.worker.Fail(err)
		}
	}
	return x.err()
}

func (x *Index) stepSpill(s *spill) error {
	if !s.begun {
		s.begun = true
		s.unwritten = slices.Sorted(maps.Keys(s.notes))
	}
	if len(s.unwritten) > 0 {
		return x.ids.Update(func(tx *bolt.Tx) (err error) {
			s.unwritten, err = x.storeNotes(tx, s.notes, s.unwritten)
			if err != nil {
				return err
			}
			return x.putPosition(tx, x.durable) // for the origins that the notes name
		})
	}
	done, err := x.ids.Flush(func(tx *bolt.Tx) error { return x.putPosition(tx, s.held) })
	if done {
		x.mu.Lock()
		x.spilling, x.durable = nil, s.held
		x.mu.Unlock()
	}
	return err
}

// putPosition stores a position, and the origins, in the manifest.
func (x *Index) putPosition(tx *bolt.Tx, position vclock.Clock) error {
	x.mu.RLock()
	origins := slices.Clone(x.origins.list)
	x.mu.RUnlock()
	return dedupfile.Update(tx, func(m *dedupfile.Manifest) { m.Position, m.Origins = position, origins })
}
