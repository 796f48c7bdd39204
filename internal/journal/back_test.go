package journal

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/uuid"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/storage/disk/memdisk"
	"replicator/vclock"
)

func drainBack(t *testing.T, r *BackReader) (got []*batch.Batch) {
	t.Helper()
	for {
		stretch, err := r.Previous()
		must(t, err)
		if stretch == nil {
			return got
		}
		got = append(got, stretch.Batches...)
	}
}

func TestReadingBackGivesAStreamInReverse(t *testing.T) {
	t.Parallel()
	for seed, segmentSize := range []int64{4 << 10, 32 << 10, 300 << 10, 64 << 20} {
		rng := batchtest.Rand(uint64(seed))
		all := history(rng, 1500)
		j := open(t, memdisk.New(1<<30), segmentSize)
		fill(t, j, all, 5)
		must(t, trim(j, all[:400]))
		retained := all[covered(all, j.Trimmed()):]
		for range 30 {
			// Not only the journal's own prefixes: a page may come from a region with another live order.
			var within vclock.Clock
			for _, d := range j.Heads().Clock() {
				within = within.With(vclock.Dot{Origin: d.Origin, Seq: 1 + rng.Uint64N(d.Seq*3/2)})
			}
			stream := all[rng.IntN(len(all))].Stream
			if stream == "" {
				stream = "unknown"
			}
			want := slices.DeleteFunc(slices.Clone(retained), func(b *batch.Batch) bool { return b.Stream != stream || !within.Has(b.Place(0).Dot) })
			slices.Reverse(want)
			if got := drainBack(t, j.NewBackReader(stream, within)); !same(got, want) {
				t.Fatalf("seed %d: %s within %v has %d batches, want %d", seed, stream, within, len(got), len(want))
			}
		}
	}
}

func TestReadingBackPassesOverBusyStreams(t *testing.T) {
	t.Parallel()
	author := batch.Author{Origin: member.Member{Region: "a"}.Origin(1), Share: 1 << 30}
	var all []*batch.Batch
	for i := range 12_000 {
		// A thousand names fill the filter of every segment.
		d := batch.Draft{Kind: batch.Events, Stream: fmt.Sprint("busy", i%1000), IDs: make([]uuid.UUID, 1), Body: make([]byte, 1000)}
		if i == 100 || i == 7000 {
			d.Stream = "quiet"
		}
		b, err := batch.Build(d, author, vclock.Stamp(i+1))
		must(t, err)
		all, author.Held = append(all, b), author.Held.With(b)
	}
	j := open(t, memdisk.New(1<<30), 2<<20)
	fill(t, j, all, 20)
	found, cost := 0, 0
	for r := j.NewBackReader("quiet", j.Heads().Clock()); ; {
		stretch, err := r.Previous()
		must(t, err)
		if stretch == nil {
			break
		}
		found, cost = found+len(stretch.Batches), cost+stretch.Cost
	}
	if found != 2 || cost > int(j.Size())/5 {
		t.Errorf("found %d batches by reading %d bytes of %d", found, cost, j.Size())
	}
}
