package dedup

import (
	"context"
	"errors"
	"math"
	"slices"
	"sort"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"replicator/vclock"
)

// never is the limit below which nothing lies.
const never vclock.Stamp = math.MinInt64

// Run does the background work. It returns nil when ctx ends or the index is
// closed, and otherwise the failure that stopped the index.
func (x *Index) Run(ctx context.Context) error {
	for {
		worked, err := x.Step()
		if errors.Is(err, errClosed) {
			return nil
		}
		if err != nil {
			return err
		}
		if worked {
			x.signal()
		}
		select {
		case <-ctx.Done():
			return nil
		case <-x.wake:
		}
	}
}

// Step does one bounded transaction of background work, a spill before all
// else, and reports whether there was any to do.
func (x *Index) Step() (worked bool, err error) {
	x.work.Lock()
	defer x.work.Unlock()
	if err := x.err(); err != nil {
		return false, err
	}
	x.mu.RLock()
	frozen, twinsBefore := x.frozen, x.twinsBefore
	x.mu.RUnlock()
	switch {
	case frozen != nil:
		worked, err = true, x.stepSpill()
	case len(x.garbage) > 0:
		worked, err = true, x.deleteGarbage()
	case x.nextSweep < twinsBefore:
		worked, err = true, x.sweepNotes(twinsBefore)
	default:
		worked, err = x.stepMerge()
	}
	return worked, x.fail(err)
}

// Expire lets identities stamped below identitiesBefore go, and the notes of
// events stamped below twinsBefore. Identities go in whole runs, with the spill
// that the next Commit starts, so Find may still return older ones.
func (x *Index) Expire(identitiesBefore, twinsBefore vclock.Stamp) {
	x.mu.Lock()
	x.identitiesBefore, x.twinsBefore = identitiesBefore, twinsBefore
	x.mu.Unlock()
	x.expiryAsked.Store(true)
	x.signal()
}

func (x *Index) anyExpired() bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	expired := func(t *table) bool { return t != nil && len(t.entries) > 0 && t.newest < x.identitiesBefore }
	return expired(x.active) || expired(x.frozen) || len(x.runs) > 0 && x.runs[0].Newest < x.identitiesBefore
}

// withRun inserts r, keeping the runs in the order in which they expire.
func withRun(runs []*run, r *run) []*run {
	return slices.Insert(runs, sort.Search(len(runs), func(i int) bool { return runs[i].Newest > r.Newest }), r)
}

// setRuns switches look-ups to the runs that the manifest now names. The others
// are deleted only later, since a look-up may have been reading them until now.
func (x *Index) setRuns(runs []*run) {
	for _, r := range x.runs {
		if slices.Contains(runs, r) {
			continue
		}
		r.cached = nil
		x.garbage = append(x.garbage, r.ID)
		if m := x.merging; m != nil && m.reads(r) {
			x.garbage = append(x.garbage, m.output.run.ID)
			x.merging = nil
		}
	}
	x.runs = runs
}

func (x *Index) deleteGarbage() error {
	ids := x.garbage[:min(len(x.garbage), fanIn)]
	x.garbage = x.garbage[len(ids):]
	return x.file.update(func(tx *bolt.Tx) error {
		for _, id := range ids {
			for _, kind := range []byte{entriesKind, filterKind} {
				err := tx.DeleteBucket(series{kind: kind, run: id}.name())
				if errors.Is(err, bolterrors.ErrBucketNotFound) || errors.Is(err, bolterrors.ErrIncompatibleValue) {
					damaged("run %d: %v", id, err)
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}
