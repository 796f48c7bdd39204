package journal_test

import (
	"reflect"
	"slices"
	"testing"

	"replicator/internal/base/member"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/storage/disk/memdisk"
)

func drain(t *testing.T, r *journal.Reader) (hashes []batch.Hash) {
	t.Helper()
	for {
		b, err := r.Next()
		if err != nil {
			t.Fatal(err)
		} else if b == nil {
			return hashes
		}
		hashes = append(hashes, b.Hash)
	}
}

func TestWhatLiesPastACutVanishesForGood(t *testing.T) {
	for seed := range uint64(30) {
		rng := batchtest.Rand(seed)
		order := batchtest.New(rng, batchtest.Options{Regions: 3, Batches: 120}).Delivery(rng)
		at := order[rng.IntN(len(order))]
		cuts := batch.Cuts{{Member: member.Of(at.Origin), Seq: at.First - 1}}
		fs := memdisk.New(1 << 30)
		open := func() *journal.Journal {
			j, err := journal.Open(journal.Options{FS: fs, Dir: "/j", SegmentSize: 4 << 10})
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			return j
		}

		// The cut comes at any moment, and the void batches after it never arrive.
		j, cutAt := open(), rng.IntN(len(order))
		var heads batch.Heads
		var kept, void []batch.Hash
		for i, b := range order {
			if i == cutAt {
				if err := j.Cut(cuts); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
			}
			if !cuts.Void(b.Last()) {
				heads, kept = heads.With(b), append(kept, b.Hash)
			} else if i < cutAt {
				void = append(void, b.Hash)
			} else {
				continue
			}
			if err := j.Append(order[i : i+1]); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		for range 2 {
			events, cost := j.Heads().Totals()
			if wantEvents, wantCost := heads.Totals(); !reflect.DeepEqual(j.Heads().Clock(), heads.Clock()) || events != wantEvents || cost != wantCost {
				t.Fatalf("seed %d: the heads are %v with %d events, want %v with %d", seed, j.Heads().Clock(), events, heads.Clock(), wantEvents)
			}
			r := j.NewReader(nil, journal.Query{})
			if got := drain(t, r); !slices.Equal(got, kept) || !reflect.DeepEqual(r.Passed(), heads.Clock()) {
				t.Fatalf("seed %d: read %d batches up to %v, want %d up to %v", seed, len(got), r.Passed(), len(kept), heads.Clock())
			}
			var got []batch.Hash
			for _, r := range j.Voided() {
				got = append(got, drain(t, r)...)
			}
			if !slices.Equal(got, void) {
				t.Fatalf("seed %d: %d batches are void, want %d", seed, len(got), len(void))
			}
			fs = fs.Crash(rng)
			j = open()
		}
	}
}
