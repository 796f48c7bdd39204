package dedup

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
)

func TestMergingKeepsRunsFew(t *testing.T) {
	s := openSet(t, newPath(t), Options{SpillAt: 1000, FilterCache: 20_000})
	for i := range 67 {
		add(t, s, i*1000, 1000, i)
	}
	for range 10 { // one Sync does only a bounded part of the largest merge
		must(t, s.Sync())
	}
	want(t, "runs", len(s.index.runs), 4)
	want(t, "ids", countSeen(t, s, 0, 70_000), 67_000)
	cached := 0
	for _, r := range s.index.runs {
		cached += len(r.cached)
	}
	want(t, "bytes of filters cached", cached, 3*36*lineSize)
}

func TestPutAgainChangesNothingAndReturnsOtherRecords(t *testing.T) {
	x := &openSet(t, newPath(t), Options{}).index
	must(t, x.PutNew("s", idRange(1, 1), Record{5, 7}, 0))
	for range 2 {
		others, err := x.Put("s", idRange(0, 3), Record{6, 10}, 2)
		must(t, err)
		want(t, "other records", others, []Match{{1, Record{5, 7}}})
	}
	matches, err := x.Find("s", idRange(2, 1))
	must(t, err)
	want(t, "records", matches, []Match{{0, Record{6, 14}}})
}

func TestFailedCheckpointLeavesTheRecordsOut(t *testing.T) {
	s := openSet(t, newPath(t), Options{})
	add(t, s, 0, 10, 1)
	s.index.Freeze(10)
	refusal := errors.New("refused")
	_, err := s.index.Flush(func(*bolt.Tx) error { return refusal })
	wantError(t, err, refusal)
	wantError(t, s.Close(), refusal)
	want(t, "ids in the file", countSeen(t, crashed(t, s), 0, 10), 0)
}

// damageFirstRun flips a bit in the first block of the oldest run, and returns the damaged chunk.
func damageFirstRun(t *testing.T, x *Index) (chunk []byte) {
	must(t, x.Update(func(tx *bolt.Tx) error {
		b := tx.Bucket(x.runs[0].entries().name())
		k, v := b.Cursor().First()
		chunk = slices.Clone(v)
		chunk[keySize] ^= 1
		return b.Put(slices.Clone(k), chunk)
	}))
	return chunk
}

func TestMergeDoesNotGiveDamageANewChecksum(t *testing.T) {
	s := openSet(t, newPath(t), Options{SpillAt: 100})
	for i := range fanIn - 1 {
		add(t, s, i*100, 100, i)
	}
	damageFirstRun(t, &s.index)
	must(t, s.index.PutNew("s", idRange(900, 100), Record{Time: int64(9 * time.Second)}, 0))
	wantError(t, s.Sync(), ErrDamaged)
	wantError(t, s.Close(), ErrDamaged)
}

func TestVerifyReportsTheOffsetOfDamage(t *testing.T) {
	path := newPath(t)
	s := openSet(t, path, Options{SpillAt: 100})
	add(t, s, 0, 100, 1)
	chunk := damageFirstRun(t, &s.index)
	must(t, s.Close())
	image, err := os.ReadFile(path)
	must(t, err)
	var offsets []int
	must(t, Verify(t.Context(), path, func(offset int64, err error) {
		wantError(t, err, ErrDamaged)
		offsets = append(offsets, int(offset))
	}, nil))
	want(t, "offsets", offsets, []int{bytes.Index(image, chunk)})
	wantError(t, Verify(t.Context(), path, nil, nil), ErrDamaged)
}

func TestFlushWithoutFreezeIsAnErrorAndLosesNothing(t *testing.T) {
	s := openSet(t, newPath(t), Options{})
	add(t, s, 0, 10, 1)
	if done, err := s.index.Flush(func(*bolt.Tx) error { return nil }); done || err == nil {
		t.Fatalf("got %v and %v", done, err)
	}
	must(t, s.Sync())
	want(t, "ids in the file", countSeen(t, crashed(t, s), 0, 10), 10)
}
