package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	bolt "go.etcd.io/bbolt"

	"replicator/internal/storage/boltfile"
)

// Each segment has a bucket to itself. bbolt then never copies it for the sake
// of a neighbour, and it keeps its address until it is deleted or the file is remapped.
var (
	metaBucket     = []byte("store")
	formatKey      = []byte("format")
	manifestKey    = []byte("manifest")
	segmentsBucket = []byte("segments")
	segmentKey     = []byte("data")
)

// file is the bbolt file, and the state of whoever has the turn to write it.
type file struct {
	*boltfile.File
	pageSize int
	mapped   int64           // the mapping is at least this long
	size     int64           // bytes up to the last page in use
	stored   map[uint64]bool // segments in the file, whether the manifest names them or not
	builder
}

func openFile(path string, opts Options) (*file, error) {
	f, err := boltfile.Open(path, boltfile.Options{
		ErrDamaged: ErrDamaged, NoSync: opts.NoSync, ReadOnly: opts.ReadOnly, LockTimeout: opts.LockTimeout, MapSize: opts.MapSize,
		Freelist: bolt.FreelistArrayType, // first fit keeps long free stretches whole
	})
	if err != nil {
		return nil, err
	}
	return &file{
		File: f, pageSize: f.DB.Info().PageSize, mapped: int64(f.MapSize), stored: map[uint64]bool{},
		builder: builder{blockSize: opts.BlockSize, segmentSize: opts.SegmentSize},
	}, nil
}

// update commits a transaction. Unless remap is set, it fails with
// ErrMaxSizeReached where bbolt would otherwise wait for ever for the current view to end.
func (f *file) update(remap bool, fn func(*bolt.Tx) error) error {
	f.DB.AllocSize = int(min(max(f.size/8, 32<<10), 16*int64(max(f.segmentSize, 2<<10))))
	f.DB.MaxSize = 0
	if !remap {
		f.DB.MaxSize = int(min(f.mapped-1, math.MaxInt))
	}
	return f.Update(fn)
}

// measure notes the file's size. bbolt maps a power of two up to 1 GiB, and whole GiB after that.
func (f *file) measure(tx *bolt.Tx) {
	const gib = 1 << 30
	f.size = tx.Size()
	f.mapped = max(f.mapped, min(1<<bits.Len64(uint64(f.size-1)), (f.size+gib-1)/gib*gib))
}

func segmentName(id uint64) []byte { return binary.BigEndian.AppendUint64(nil, id) }

// segmentValue returns bytes that stay valid while any transaction sees the segment.
func (f *file) segmentValue(segments *bolt.Bucket, id uint64) []byte {
	b := segments.Bucket(segmentName(id))
	if b == nil {
		boltfile.Damaged("segment %d is missing", id)
	}
	value := b.Get(segmentKey)
	if b.Root() == 0 { // a tiny bucket lives in its parent's page, which moves
		return bytes.Clone(value[:min(len(value), f.pageSize)])
	}
	return value
}

// free deletes a segment, and returns the pages that it had to itself. bbolt frees as many pages as
// an unchecked page header claims, so a damaged one would give away the pages of other segments.
func (f *file) free(tx *bolt.Tx, id uint64) (freed extent, _ error) {
	const leafOverhead = 32 // bbolt's headers of a page and of one element
	segments := tx.Bucket(segmentsBucket)
	if b := segments.Bucket(segmentName(id)); b != nil && b.Root() != 0 {
		page, err := tx.Page(int(b.Root()))
		if err != nil {
			return freed, err
		}
		size := leafOverhead + len(segmentKey) + len(b.Get(segmentKey))
		if page == nil || page.OverflowCount != (size-1)/f.pageSize {
			return freed, errors.New("its page has the wrong length")
		}
		freed = extent{int64(b.Root()) * int64(f.pageSize), int64(page.OverflowCount+1) * int64(f.pageSize)}
	}
	return freed, segments.DeleteBucket(segmentName(id))
}
