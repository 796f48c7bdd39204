package dedup

import (
	"errors"
	"math"
	"slices"
	"sort"

	bolt "go.etcd.io/bbolt"

	dedupfile "replicator/internal/storage/dedupfile"
)

// never is the time before which nothing lies.
const never int64 = math.MinInt64

// Buffered returns the number of records put since the last Freeze, and the number
// that fills a memory table. The table grows past that until the caller freezes it.
func (x *Index) Buffered() (n, limit int) {
	if x.active == nil {
		return 0, 0
	}
	return len(x.active.entries), x.opts.SpillAt
}

// Expire lets the records with a time before the given one go. They go in whole
// runs, with the flush that follows the next Freeze, so Find may still return older ones.
func (x *Index) Expire(before int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.expireBefore = before
}

// Expired reports whether a Freeze and its flush would drop records that have expired.
func (x *Index) Expired() bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	expired := func(t *table) bool { return t != nil && len(t.entries) > 0 && t.newest < x.expireBefore }
	return expired(x.active) || expired(x.frozen) || len(x.runs) > 0 && x.runs[0].Newest < x.expireBefore
}

// Freeze sets the memory table aside for Flush, and begins an empty one. Only the
// first n of the buffered records are written, and any others are lost when the
// flush is done. While an earlier table is unflushed, Freeze does nothing and returns false.
func (x *Index) Freeze(n int) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.frozen != nil || x.err() != nil {
		return false
	}
	t := x.active
	t.kept = min(max(n, 0), len(t.entries))
	t.expireBefore = x.expireBefore
	x.frozen, x.active, x.spare = t, x.spare, nil
	if x.active == nil {
		x.active = newTable(x.opts.SpillAt)
		if len(t.entries) >= x.opts.SpillAt {
			x.active.resize(x.active.usual) // it will fill too
		}
	}
	return true
}

// Flush writes a bounded part of the frozen table in one transaction, and reports
// whether none is left. The table takes effect as a whole with its last part. If
// checkpoint is not nil it is called in that transaction, as by Update, so that
// after a crash the file has both the records and what checkpoint wrote, or neither.
//
// Without a frozen table, Flush writes nothing and returns an error. The index stays usable.
func (x *Index) Flush(checkpoint func(*bolt.Tx) error) (done bool, err error) {
	x.mu.RLock()
	t := x.frozen
	x.mu.RUnlock()
	if err := x.err(); err != nil {
		return false, err
	}
	if t == nil {
		return false, errors.New("dedup: no table is frozen; call Freeze before Flush")
	}
	if x.flushing == nil && t.kept > 0 && t.newest >= t.expireBefore {
		x.flushing = x.newBuilder(t.runInfo(), t.sorted())
	}

	// Runs expire only here, together with the checkpoint. A caller that replays
	// its log from that checkpoint therefore meets the runs that it met before.
	runs := slices.DeleteFunc(slices.Clone(x.runs), func(r *run) bool { return r.Newest < t.expireBefore })
	finish := func(tx *bolt.Tx) error {
		if err := x.putManifest(tx, runs); err != nil || checkpoint == nil {
			return err
		}
		return checkpoint(tx)
	}
	if x.flushing == nil {
		done, err = true, x.Update(finish)
	} else {
		runs = withRun(runs, x.flushing.run)
		done, err = x.advance(x.flushing, finish)
	}
	if err != nil || !done {
		return false, err
	}
	x.flushing = nil
	x.mu.Lock()
	x.setRuns(runs)
	t.reset()
	x.frozen, x.spare = nil, t
	x.mu.Unlock()
	return true, x.cacheFilters()
}

// runInfo describes the run that the kept entries will make.
func (t *table) runInfo() dedupfile.Run {
	info := emptyRunInfo()
	for _, e := range t.entries[:t.kept] {
		info.Oldest, info.Newest = min(info.Oldest, e.Time), max(info.Newest, e.Time)
		info.MinDot, info.MaxDot = min(info.MinDot, e.Value), max(info.MaxDot, e.Value)
	}
	info.Count, info.FirstDue = t.kept, info.Newest
	return info
}

// withRun inserts r, keeping the runs in the order in which they expire.
func withRun(runs []*run, r *run) []*run {
	return slices.Insert(runs, sort.Search(len(runs), func(i int) bool { return runs[i].Newest > r.Newest }), r)
}

// setRuns switches look-ups to the runs that the manifest names. The others are
// deleted only later, since a look-up may have been reading them until now.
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
