package journal

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"replicator/internal/journal/batch"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/storage/disk"
	"replicator/internal/storage/disk/memdisk"
	"replicator/vclock"
)

const dir = "/journal"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func history(rng *rand.Rand, batches int) []*batch.Batch {
	return batchtest.New(rng, batchtest.Options{Regions: 3, Batches: batches}).Delivery(rng)
}

func open(t testing.TB, fs disk.FS, segmentSize int64) *Journal {
	t.Helper()
	j, err := Open(Options{FS: fs, Dir: dir, SegmentSize: segmentSize})
	must(t, err)
	return j
}

func fill(t testing.TB, j *Journal, batches []*batch.Batch, perCommit int) {
	t.Helper()
	for commit := range slices.Chunk(batches, perCommit) {
		must(t, j.Append(commit))
	}
}

func clockOf(batches []*batch.Batch) (c vclock.Clock) {
	for _, b := range batches {
		c = c.With(b.Last())
	}
	return c
}

// covered counts the batches of a prefix.
func covered(all []*batch.Batch, heads batch.Heads) (n int) {
	for n < len(all) && heads.Has(all[n].Last()) {
		n++
	}
	return n
}

func drain(r *Reader) (got []*batch.Batch, err error) {
	for {
		b, err := r.Next()
		if b == nil {
			return got, err
		}
		got = append(got, b)
	}
}

func same(a, b []*batch.Batch) bool {
	return slices.EqualFunc(a, b, func(x, y *batch.Batch) bool { return bytes.Equal(x.Raw, y.Raw) })
}

// holds checks that the journal is exactly want, less what it says was trimmed.
func holds(j *Journal, want []*batch.Batch) error {
	got, err := drain(j.NewReader(j.Trimmed().Clock(), Query{}))
	if err != nil {
		return err
	}
	if kept := want[covered(want, j.Trimmed()):]; !same(got, kept) || !slices.Equal(j.Heads().Clock(), clockOf(want)) {
		return fmt.Errorf("read %d batches, which are not the %d expected", len(got), len(kept))
	}
	return scrub(j)
}

func scrub(j *Journal) error { return j.Scrub(func(int) error { return nil }) }

func trim(j *Journal, done []*batch.Batch) error {
	return j.Trim(func(_ vclock.Stamp, end vclock.Clock) bool { return clockOf(done).Covers(end) })
}

func TestAppendsSurviveReopeningOnTheRealDisk(t *testing.T) {
	all, opts := history(batchtest.Rand(1), 60), Options{FS: disk.OS{}, Dir: t.TempDir() + "/a/b", SegmentSize: 4096}
	j, err := Open(opts)
	must(t, err)
	fill(t, j, all, 6)
	must(t, trim(j, all[:40]))
	must(t, j.Close())
	j, err = Open(opts)
	must(t, err)
	must(t, errors.Join(holds(j, all), j.Close()))
	if len(j.Trimmed()) == 0 || j.Append(all[:1]) == nil {
		t.Error("nothing was trimmed, or a closed journal took a batch")
	}
}

func TestAppendRefusesBatchesOutOfPlace(t *testing.T) {
	build := func(region string, stamp vclock.Stamp, held ...*batch.Batch) *batch.Batch {
		by := batch.Author{Origin: vclock.Origin{Region: region}}
		for _, b := range held {
			by.Held = by.Held.With(b)
		}
		b, err := batch.Build(batch.Draft{}, by, stamp)
		must(t, err)
		return b
	}
	a1 := build("a", 1)
	a2 := build("a", 3, a1)
	j := open(t, memdisk.New(1<<30), 0)
	must(t, j.Append([]*batch.Batch{a1}))
	for name, commit := range map[string][]*batch.Batch{
		"a repeat":       {a1},
		"a gap":          {build("a", 4, a2)},
		"no cause":       {build("b", 4, a2)},
		"a fork":         {build("a", 4, build("a", 2))},
		"good, then bad": {a2, a2},
	} {
		if j.Append(commit) == nil {
			t.Fatalf("took %s", name)
		}
	}
	changed := j.Changed()
	must(t, j.Append([]*batch.Batch{a2}))
	<-changed
	must(t, holds(j, []*batch.Batch{a1, a2}))
}

func TestTrimKeepsWhatIsRecentOrNeeded(t *testing.T) {
	all := history(batchtest.Rand(2), 30)
	j := open(t, memdisk.New(1<<30), 0)
	fill(t, j, all[:20], 4)
	newest := j.Heads().Stamp()
	j.RollBefore(newest)
	fill(t, j, all[20:21], 1)
	must(t, j.Trim(func(stamp vclock.Stamp, _ vclock.Clock) bool { return stamp < newest }))
	must(t, trim(j, all[:19]))
	if len(j.Trimmed()) > 0 {
		t.Fatal("trimmed a segment that reaches the horizon, or is not done")
	}
	// The callback takes other locks, so it must not hold up the appender.
	must(t, j.Trim(func(stamp vclock.Stamp, _ vclock.Clock) bool {
		free := j.mu.TryLock()
		if free {
			j.mu.Unlock()
		}
		return free && stamp <= newest
	}))
	if n := covered(all, j.Trimmed()); n != 20 {
		t.Fatalf("trimmed %d batches, want 20", n)
	}
}
