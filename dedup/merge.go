package dedup

import (
	"errors"
	"math/bits"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"replicator/internal/storage/boltfile"
	dedupfile "replicator/internal/storage/dedupfile"
)

const (
	fanIn  = 4
	maxRun = 20 << 20 // entries; a merge needs this much room on disk again
	// A merge may put off a record's expiry by an eighth of the time for
	// which records are kept, and by maxDelay at most.
	maxDelay = 4 * 24 * time.Hour
)

// A merge is the progress made in merging runs into one.
type merge struct {
	inputs []*mergeInput
	open   []*mergeInput // those with entries left
	output *builder
}

type mergeInput struct {
	run     *run
	blocks  blockReader
	next    int     // block
	pending []entry // decoded, so as to outlive the transaction
	buf     [blockSize / keySize]entry
}

// chooseMerge returns fanIn runs of like size and age, the smallest first, or
// nil.
func (x *Index) chooseMerge() []*run {
	if len(x.runs) < fanIn {
		return nil
	}
	x.mu.RLock()
	before := x.expireBefore
	x.mu.RUnlock()
	delay := uint64(maxDelay)
	if newest := x.runs[len(x.runs)-1].Newest; before < newest {
		delay = min(delay, uint64(newest-before)/8)
	}
	var tiers [33][]*run
	for _, r := range x.runs {
		if r.Newest >= before {
			tier := bits.Len(uint(r.Count*16/x.opts.SpillAt)>>1) / 2
			tiers[tier] = append(tiers[tier], r)
		}
	}
	for _, runs := range tiers {
		for ; len(runs) >= fanIn; runs = runs[1:] {
			if info := combine(runs[:fanIn]); info.Count <= maxRun && uint64(info.Newest-info.FirstDue) <= delay {
				return runs[:fanIn]
			}
		}
	}
	return nil
}

func combine(runs []*run) dedupfile.Run {
	info := emptyRunInfo()
	for _, r := range runs {
		info.Count += r.Count
		info.Oldest, info.Newest = min(info.Oldest, r.Oldest), max(info.Newest, r.Newest)
		info.MinDot, info.MaxDot = min(info.MinDot, r.MinDot), max(info.MaxDot, r.MaxDot)
		info.FirstDue = min(info.FirstDue, r.FirstDue)
	}
	return info
}

// Compact does one bounded transaction of merging runs, or of freeing those that
// were merged or have expired. It reports whether there was any work.
func (x *Index) Compact() (worked bool, err error) {
	if err := x.err(); err != nil {
		return false, err
	}
	if len(x.garbage) > 0 {
		return true, x.deleteGarbage()
	}
	if x.merging == nil {
		runs := x.chooseMerge()
		if runs == nil {
			return false, nil
		}
		m := &merge{}
		for _, r := range runs {
			m.inputs = append(m.inputs, &mergeInput{run: r})
		}
		m.open, m.output = slices.Clone(m.inputs), x.newBuilder(combine(runs), m)
		x.merging = m
	}
	m := x.merging
	runs := withRun(slices.DeleteFunc(slices.Clone(x.runs), m.reads), m.output.run)
	done, err := x.advance(m.output, func(tx *bolt.Tx) error { return x.putManifest(tx, runs) })
	if err != nil || !done {
		return true, err
	}
	x.merging = nil
	x.mu.Lock()
	x.setRuns(runs)
	x.mu.Unlock()
	return true, x.cacheFilters()
}

func (m *merge) reads(r *run) bool {
	return slices.ContainsFunc(m.inputs, func(in *mergeInput) bool { return in.run == r })
}

func (m *merge) read(tx *bolt.Tx, buf []entry) {
	for _, in := range m.open {
		in.blocks = in.run.entries().reader(tx)
		if in.next == 0 {
			in.refill()
		}
	}
	for i := range buf {
		least, hi := 0, m.open[0].pending[0].hi
		for j := 1; j < len(m.open); j++ {
			// As arithmetic, because a branch here is never predicted.
			other := m.open[j].pending[0].hi
			_, less := bits.Sub64(other, hi, 0)
			least += (j - least) & -int(less)
			hi = min(hi, other)
		}
		in := m.open[least]
		buf[i] = in.pending[0]
		in.pending = in.pending[1:]
		if len(in.pending) == 0 && !in.refill() {
			m.open = slices.Delete(m.open, least, least+1)
		}
	}
}

func (in *mergeInput) refill() bool {
	r := in.run
	if in.next == r.blocks {
		return false
	}
	block := in.blocks.block(in.next)
	in.pending = in.buf[:r.countIn(in.next)]
	for i := range in.pending {
		r.decode(&in.pending[i], block[i*r.entrySize:])
	}
	in.next++
	return true
}

func (x *Index) deleteGarbage() error {
	ids := x.garbage[:min(len(x.garbage), fanIn)]
	x.garbage = x.garbage[len(ids):]
	return x.Update(func(tx *bolt.Tx) error {
		for _, id := range ids {
			for _, kind := range []byte{entriesKind, filterKind} {
				err := tx.DeleteBucket(series{kind: kind, run: id}.name())
				if errors.Is(err, bolterrors.ErrBucketNotFound) || errors.Is(err, bolterrors.ErrIncompatibleValue) {
					boltfile.Damaged("run %d: %v", id, err)
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}
