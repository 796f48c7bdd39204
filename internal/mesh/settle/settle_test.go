package settle_test

import (
	"slices"
	"testing"

	"replicator/internal/base/member"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/mesh/settle"
	"replicator/internal/mesh/views"
	"replicator/internal/storage/disk/memdisk"
	"replicator/vclock"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newJournal(t *testing.T) *journal.Journal {
	j, err := journal.Open(journal.Options{FS: memdisk.New(1 << 30), Dir: "/j", SegmentSize: 8 << 10})
	must(t, err)
	return j
}

func onTime(b *batch.Batch) (settle.Entry, error) { return settle.OnTime(b), nil }

func sorted(h *batchtest.History) []*batch.Batch {
	return slices.SortedFunc(slices.Values(h.Batches), func(a, b *batch.Batch) int { return a.Place(0).Compare(b.Place(0)) })
}

// vouched is the definition of settled, read off every batch that is held.
func vouched(b *batch.Batch, held []*batch.Batch, members []member.Member) bool {
	return !slices.ContainsFunc(members, func(m member.Member) bool {
		return !slices.ContainsFunc(held, func(w *batch.Batch) bool {
			return member.Of(w.Origin) == m && (b.Kind == batch.Tick && w.Stamp >= b.Stamp || w.Clock().Has(b.Last()))
		})
	})
}

func TestEveryDeliverySettlesTheSameOrder(t *testing.T) {
	for seed := range uint64(40) {
		rng := batchtest.Rand(seed)
		h := batchtest.New(rng, batchtest.Options{Regions: 1 + int(seed%5), Batches: 80})
		want := sorted(h)
		for range 6 {
			j, delivery := newJournal(t), h.Delivery(rng)
			order, n := settle.NewOrder(j, nil, "", nil), 0
			var settled vclock.Clock
			for i, arrived := range delivery {
				if n > 0 && arrived.Place(0).Compare(want[n-1].Place(0)) < 0 {
					t.Fatalf("seed %d: %v arrived before %v, which had settled", seed, arrived.Place(0), want[n-1].Place(0))
				}
				must(t, j.Append(delivery[i:i+1]))
				if rng.IntN(10) == 0 {
					order = settle.NewOrder(j, settled, "", nil)
				}
				for held := j.Heads(); ; n++ {
					b, got, err := order.Next(views.Held{State: views.First(), Heads: held}, views.Members{All: h.Members})
					must(t, err)
					due := n < len(want) && vouched(want[n], delivery[:i+1], h.Members) && held.Has(want[n].Last())
					if got != due || got && b.Hash != want[n].Hash {
						t.Fatalf("seed %d: batch %d after %d arrivals: settled %t, want %t, or another batch", seed, n, i+1, got, due)
					}
					if !due {
						break
					}
					order.Pop(b)
					settled = settled.With(b.Last())
					if !settled.Covers(b.Clock()) || !slices.Equal(order.Passed(held.Clock()), settled) {
						t.Fatalf("seed %d: %v settled before its cause, or passed is not %v", seed, b.Last(), settled)
					}
				}
			}
			if slices.ContainsFunc(want[n:], func(b *batch.Batch) bool { return b.Kind != batch.Tick }) {
				t.Fatalf("seed %d: only %d of %d batches settled after healing", seed, n, len(want))
			}
		}
	}
}

func TestOneStreamWithinAGrowingClock(t *testing.T) {
	for seed := range uint64(60) {
		rng := batchtest.Rand(seed)
		h := batchtest.New(rng, batchtest.Options{Regions: 3, Batches: 120})
		j, stream := newJournal(t), batchtest.Streams[seed%3]
		for commit := range slices.Chunk(h.Delivery(rng), 5) {
			must(t, j.Append(commit))
		}
		order := settle.NewOrder(j, nil, stream, onTime)
		var within vclock.Clock
		for step := range slices.Chunk(sorted(h), 1+rng.IntN(9)) {
			var got, want []vclock.Dot
			for _, b := range step {
				within = within.With(b.Last())
				if b.Stream == stream {
					want = append(want, b.Last())
				}
			}
			for {
				b, err := order.Peek(within)
				must(t, err)
				if b.Batch == nil {
					break
				}
				// A reader may come back with a cursor anywhere short of the batch's end.
				if rng.IntN(3) == 0 {
					order = settle.NewOrder(j, order.Passed(within).With(b.Place(rng.IntN(b.Count)-1).Dot), stream, onTime)
					continue
				}
				order.Pop(b)
				got = append(got, b.Last())
			}
			if !slices.Equal(got, want) || !slices.Equal(order.Passed(within), within) {
				t.Fatalf("seed %d: got %v up to %v, want %v up to %v", seed, got, order.Passed(within), want, within)
			}
		}
	}
}
