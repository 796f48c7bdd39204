package identities

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	bolt "go.etcd.io/bbolt"

	"replicator/dedup"
	dedupfile "replicator/internal/storage/dedupfile"
	"replicator/vclock"
)

// A writer adds batches and keeps the journal's clock.
type writer struct {
	t    *testing.T
	x    *Index
	path string
	opts dedup.Options
	held vclock.Clock
}

func newWriter(t *testing.T, opts dedup.Options) *writer {
	path := filepath.Join(t.TempDir(), "dedup.db")
	return &writer{t: t, x: open(t, path, opts), path: path, opts: opts}
}

func (w *writer) add(origin, from, n, stamp int) {
	w.t.Helper()
	b := batch{ids: idRange(from, n), first: placeOf(origin, int(w.held.Get(testOrigins[origin]))+1, stamp)}
	must(w.t, w.x.Add("s", b.ids, b.first))
	w.held = w.held.With(b.last())
}

func (w *writer) settle() {
	w.t.Helper()
	must(w.t, w.x.Commit(w.held))
	drain(w.t, w.x)
}

// crashed opens a copy of the file as it stands.
func (w *writer) crashed() *Index {
	image, err := os.ReadFile(w.path)
	must(w.t, err)
	path := filepath.Join(w.t.TempDir(), "copy.db")
	must(w.t, os.WriteFile(path, image, 0o600))
	return open(w.t, path, w.opts)
}

func copies(t *testing.T, x *Index, from, n int) (count int) {
	t.Helper()
	must(t, x.Find("s", idRange(from, n), func(int, vclock.Place) { count++ }))
	return count
}

func want[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func TestEachOfThreeCopiesNamesTheOtherTwo(t *testing.T) {
	w := newWriter(t, dedup.Options{SpillAt: 2})
	w.add(0, 0, 3, 30)
	w.settle()
	w.add(1, 2, 2, 20)
	w.settle()
	w.add(2, 2, 1, 10)
	must(t, w.x.Add("s", idRange(2, 1), placeOf(2, 1, 10)))
	a, b, c := placeOf(0, 3, 30), placeOf(1, 1, 20), placeOf(2, 1, 10)
	for own, others := range map[vclock.Place][]vclock.Place{a: {c, b}, b: {c, a}, c: {b, a}} {
		got, err := w.x.Twins(own.Origin, 1, 9)
		must(t, err)
		want(t, "twins", got, []Twin{{own.Seq, others}})
	}
	want(t, "copies", copies(t, w.x, 2, 1), 3)
}

func TestManyCopiesSpanBlocks(t *testing.T) {
	w := newWriter(t, dedup.Options{SpillAt: 50})
	for i := range 300 {
		must(t, w.x.AddNew("s", idRange(0, 1), placeOf(0, i+1, i)))
		w.held = w.held.With(placeOf(0, i+1, i).Dot)
		w.add(1, i+1, 1, 1000)
		w.settle()
	}
	want(t, "copies", copies(t, w.x, 0, 1), 300)
}

func TestExpiryFreesTheFile(t *testing.T) {
	w := newWriter(t, dedup.Options{SpillAt: 1000})
	for i := range 100 {
		w.add(0, i*1000, 1000, i*10)
		w.add(1, i*1000, 300, i*10+1)
		w.x.Expire(vclock.Stamp(i*10-80), vclock.Stamp(i*10-80))
		w.settle()
	}
	want(t, "expired copies", copies(t, w.x, 0, 90_000), 0)
	want(t, "live copies", copies(t, w.x, 91_000, 9000), 9*1300)

	w.add(0, 0, 5, 1500) // stays in memory
	w.settle()
	w.x.Expire(2000, 2000)
	w.settle()
	x := w.crashed()
	want(t, "position", x.Position(), w.held)
	want(t, "copies", copies(t, w.x, 0, 100_000)+copies(t, x, 0, 100_000), 0)
	must(t, x.ids.View(func(tx *bolt.Tx) error {
		want(t, "pages of notes", tx.Bucket(notesBucket).Stats().KeyN, 1)
		want(t, "buckets", tx.Cursor().Bucket().Stats().BucketN, 3)
		return nil
	}))
}

func TestRunOutlivesTheLookUpsThatMetIt(t *testing.T) {
	for _, clean := range []bool{false, true} {
		w := newWriter(t, dedup.Options{SpillAt: 100})
		w.add(0, 0, 100, 1)
		w.settle()
		w.add(2, 500, 1, 2)
		w.settle()
		w.add(1, 0, 1, 3)
		w.x.Expire(2, 0)
		drain(t, w.x)
		if clean {
			must(t, w.x.Close())
		}
		want(t, "copies for the replay to meet", copies(t, w.crashed(), 0, 1), 1)
	}
}

func TestTicksAloneAdvancePosition(t *testing.T) {
	w := newWriter(t, dedup.Options{})
	w.held = w.held.With(placeOf(0, maxReplay-1, 0).Dot)
	w.settle()
	want(t, "early position", w.crashed().Position(), nil)
	w.held = w.held.With(placeOf(1, 1, 0).Dot)
	w.settle()
	want(t, "position", w.crashed().Position(), w.held)
}

func TestBadNumbersLockedFilesAndNewerFormatsAreRefused(t *testing.T) {
	w := newWriter(t, dedup.Options{})
	refused := func(err error, words ...string) {
		t.Helper()
		for _, word := range words {
			if err == nil || errors.Is(err, dedup.ErrDamaged) || !strings.Contains(err.Error(), word) {
				t.Fatalf("got %v, want a refusal that says %q", err, word)
			}
		}
	}
	refused(w.x.Add("s", idRange(0, 2), placeOf(0, maxSeq, 1)), fmt.Sprint(uint64(maxSeq)))
	_, err := Open(w.path, dedup.Options{})
	refused(err, w.path)
	want(t, "a second Open is ErrLocked", errors.Is(err, dedup.ErrLocked), true)
	must(t, w.x.ids.Update(func(tx *bolt.Tx) error {
		return dedupfile.Put(tx.Bucket([]byte("meta")), []byte("version"), le.AppendUint32(nil, 2))
	}))
	must(t, w.x.Close())
	want(t, "Commit after Close", w.x.Commit(nil), dedup.ErrClosed)
	_, err = Open(w.path, dedup.Options{})
	refused(err, w.path, "has format 2")
}

func TestReadersSeeEveryTwinWhileTheWorkerRuns(t *testing.T) {
	const rounds, size = 300, 20
	w := newWriter(t, dedup.Options{SpillAt: 200, FilterCache: 2000})
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	wg.Go(func() {
		if err := w.x.Run(ctx); err != nil {
			t.Error(err)
		}
	})
	var added atomic.Uint64
	reads := make(chan struct{}, rounds)
	defer close(reads)
	for origin := range 2 {
		wg.Go(func() {
			for range reads {
				n := added.Load()
				first := n - min(n, 500) + 1
				twins, err := w.x.Twins(testOrigins[origin], first, n)
				if err != nil || uint64(len(twins)) != n-first+1 {
					t.Errorf("numbers %d to %d have %d twins: %v", first, n, len(twins), err)
				}
				w.x.Expire(vclock.Stamp(n)-2000, 0)
			}
		})
	}
	for i := range rounds {
		w.add(0, i*size, size, i*size)
		w.add(1, i*size, size, i*size)
		added.Add(size)
		reads <- struct{}{}
		must(t, w.x.Commit(w.held))
		back := min(i, 90)
		want(t, "copies", copies(t, w.x, (i-back)*size, size), 2*size)
	}
}
