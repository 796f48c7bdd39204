package journal

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"replicator/internal/journal/batch"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/storage/disk/memdisk"
	"replicator/vclock"
)

// reading is a reader beside its model, which is a filter over a slice.
type reading struct {
	*Reader
	q    Query
	from vclock.Clock
	// next is where the model goes on.
	next int
}

// newReading starts from a clock that may be mid-batch, ahead of the journal,
// or not causally closed.
func newReading(rng *rand.Rand, j *Journal, all []*batch.Batch) *reading {
	r := &reading{from: clockOf(all[:rng.IntN(len(all))*rng.IntN(2)])}
	for range rng.IntN(4) {
		b := all[rng.IntN(len(all))]
		r.from = r.from.With(b.Place(rng.IntN(b.Count)).Dot)
	}
	streams := append([]string{"", "", batchtest.Topic, "absent"}, batchtest.Streams...)
	r.q.Stream = streams[rng.IntN(len(streams))]
	if rng.IntN(2) == 0 {
		r.q.Origin = all[rng.IntN(len(all))].Origin
	}
	r.Reader = j.NewReader(r.from, r.q)
	return r
}

// unread returns the index of the next batch that the reader should give, or len(all).
func (r *reading) unread(all []*batch.Batch) int {
	for i := r.next; i < len(all); i++ {
		b := all[i]
		if !r.from.Has(b.Last()) && (r.q.Stream == "" || r.q.Stream == b.Stream) && (r.q.Origin.Region == "" || r.q.Origin == b.Origin) {
			return i
		}
	}
	return len(all)
}

// step reads one batch. The journal held at least the first held batches when it began.
func (r *reading) step(all []*batch.Batch, held int) (more bool, err error) {
	b, err := r.Next()
	i := r.unread(all)
	switch {
	case errors.Is(err, ErrTrimmed) && i < covered(all, r.j.Trimmed()):
		return false, err
	case err != nil, b == nil && i < held, b != nil && (i == len(all) || b.Hash != all[i].Hash):
		return false, fmt.Errorf("%+v from %v: want batch %d of %d, got one: %t, error: %s", r.q, r.from, i, held, b != nil, fmt.Sprint(err))
	case i < len(all) && r.Passed().Has(all[i].Last()), !r.Passed().Covers(r.from):
		return false, fmt.Errorf("%+v from %v: passed %v at batch %d", r.q, r.from, r.Passed(), i)
	case b != nil:
		r.next = i + 1
	}
	return b != nil, nil
}

func TestReadersMatchASlice(t *testing.T) {
	var refused, served int
	for seed := range uint64(9) {
		rng := batchtest.Rand(seed)
		all, fs, size := history(rng, 1500), memdisk.New(1<<30), []int64{4 << 10, 160 << 10, 1 << 20}[seed%3]
		j := open(t, fs, size)
		var readers []*reading
		for held := 0; held < len(all); {
			n := min(len(all), held+1+rng.IntN(100))
			fill(t, j, all[held:n], 1+rng.IntN(8))
			held = n
			switch rng.IntN(6) {
			case 0:
				must(t, trim(j, all[:rng.IntN(held+1)]))
			case 1:
				must(t, j.Close())
				j = open(t, fs, size)
				for _, r := range readers {
					from := r.Passed()
					if r.current != nil {
						from = from.With(r.current.Last())
					}
					r.Reader = j.NewReader(from, r.q)
				}
			}
			gone := covered(all, j.Trimmed())
			for range 8 {
				r := newReading(rng, j, all)
				lost := r.unread(all) < gone
				if _, err := r.step(all, held); lost != errors.Is(err, ErrTrimmed) || !lost && err != nil {
					t.Fatalf("seed %d: something unread was trimmed: %t; got %v", seed, lost, err)
				} else if lost {
					refused++
				} else {
					readers = append(readers, r)
				}
			}
			readers = slices.DeleteFunc(readers, func(r *reading) bool {
				for range rng.IntN(300) {
					more, err := r.step(all, held)
					if err != nil && !errors.Is(err, ErrTrimmed) {
						t.Fatalf("seed %d: %v", seed, err)
					} else if !more {
						return err != nil || rng.IntN(4) == 0
					}
					served++
				}
				return false
			})
			i := rng.IntN(len(all))
			b, err := j.Find(all[i].Place(rng.IntN(all[i].Count)).Dot)
			if errors.Is(err, ErrTrimmed) != (i < gone) || (b != nil) != (gone <= i && i < held) || b != nil && b.Hash != all[i].Hash {
				t.Fatalf("seed %d: finding batch %d in %d..%d gave %v, %v", seed, i, gone, held, b, err)
			}
		}
	}
	if refused == 0 || served == 0 {
		t.Errorf("%d readers were refused, and %d batches served", refused, served)
	}
}

func TestReadersBesideAppendsAndTrims(t *testing.T) {
	for seed := range uint64(4) {
		all := history(batchtest.Rand(seed), 1200)
		j := open(t, memdisk.New(1<<30), []int64{2 << 10, 100 << 10}[seed%2])
		// With no room in the caches, reads race with the removal of files.
		j.blocks.room, j.indexes.room = 0, 0
		var wg sync.WaitGroup
		appended := make(chan struct{})
		follow := func(work func(held int) error) {
			wg.Go(func() {
				for last := false; !last; {
					changed := j.Changed()
					select {
					case <-appended:
						last = true
					default:
					}
					if err := work(covered(all, j.Heads())); err != nil {
						t.Errorf("seed %d: %v", seed, err)
						return
					}
					select {
					case <-changed:
					case <-appended:
					}
				}
			})
		}
		follow(func(held int) error { return trim(j, all[:held/2]) })
		follow(func(int) error { return scrub(j) })
		for n := range uint64(6) {
			rng := batchtest.Rand(seed<<8 + n)
			r := newReading(rng, j, all)
			follow(func(held int) error {
				for {
					if more, err := r.step(all, held); errors.Is(err, ErrTrimmed) {
						r = newReading(rng, j, all)
					} else if !more {
						return err
					}
				}
			})
		}
		for commit := range slices.Chunk(all, 3) {
			if err := j.Append(commit); err != nil {
				t.Error(err)
			}
			runtime.Gosched()
		}
		close(appended)
		wg.Wait()
		must(t, holds(j, all))
	}
}
