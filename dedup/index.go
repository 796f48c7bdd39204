package dedup

import (
	"cmp"
	"crypto/cipher"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"

	"replicator/internal/storage/boltfile"
	dedupfile "replicator/internal/storage/dedupfile"
)

var (
	// ErrDamaged is wrapped by every error that comes of a corrupt file.
	ErrDamaged = errors.New("the dedup index is damaged")
	// ErrLocked is wrapped by the error of opening a file that stays in use for a second.
	ErrLocked = boltfile.ErrLocked
	// ErrClosed is returned by a Set or an Index that is not open.
	ErrClosed = errors.New("the dedup index is closed")
)

// maxSpillAt keeps the numbers of a table's entries within 32 bits.
const maxSpillAt = 1 << 30

// Options tunes a Set or an Index. The zero value gives the defaults.
type Options struct {
	SpillAt     int  // ids that fill a memory table; default 262,144
	FilterCache int  // bytes of filters kept on the heap; default 32 MiB
	NoSync      bool // skip fsync, which only a test can afford
}

// Index maps a UUID to any number of records. It writes its file only when told
// to: Freeze sets the memory table aside, Flush writes it, and Compact merges.
//
// It has two sides, which may run at the same time. Find, Put, PutNew, Buffered,
// Expired and Freeze must not overlap one another, and neither must Flush and
// Compact. Close must overlap neither side. Expire, View and Update may be called
// at any time. After a failure of the file, every call returns that failure.
type Index struct {
	path   string
	opts   Options
	file   *boltfile.File
	worker *boltfile.Worker // keeps the first failure
	isOpen atomic.Bool
	secret [32]byte

	// These belong to the side that finds and puts.
	active  *table
	ciphers map[string]cipher.Block
	keys    []key
	matches []Match
	maybe   []int

	// These belong to the side that writes the file.
	lastRun  uint64
	flushing *builder
	merging  *merge
	garbage  []uint64 // runs in the file that nobody reads any more
	chunks   arena

	mu            sync.RWMutex // never held across a write to the file
	frozen, spare *table
	runs          []*run // oldest first; changed only by the side that writes
	expireBefore  int64
}

// OpenIndex opens the index at path, creating it if the file is missing or has 0 bytes. If create
// is not nil, it is called in the transaction that lays out a new file, to add the
// caller's own buckets. The names "meta", and those of nine bytes that begin with E or F, are taken.
func OpenIndex(path string, opts Options, create func(*bolt.Tx) error) (*Index, error) {
	x := new(Index)
	if err := x.open(path, opts, create); err != nil {
		return nil, err
	}
	return x, nil
}

func (x *Index) open(path string, opts Options, create func(*bolt.Tx) error) error {
	if opts.SpillAt < 0 || opts.SpillAt > maxSpillAt || opts.FilterCache < 0 {
		return fmt.Errorf("open dedup index %s: SpillAt must be from 0 to %d, and FilterCache must not be negative", path, maxSpillAt)
	}
	x.opts = Options{cmp.Or(opts.SpillAt, 256<<10), cmp.Or(opts.FilterCache, 32<<20), opts.NoSync}
	x.active = newTable(x.opts.SpillAt)
	x.ciphers = map[string]cipher.Block{}
	x.expireBefore = never
	isNew, err := x.openFile(path, false)
	if err == nil && isNew {
		err = x.Update(func(tx *bolt.Tx) error {
			if err := dedupfile.Create(tx); err != nil || create == nil {
				return err
			}
			return create(tx)
		})
	}
	if err == nil && !isNew {
		err = x.named(x.file.Resync())
	}
	if err == nil {
		err = x.View(x.readManifest)
	}
	if err == nil {
		err = x.cacheFilters()
	}
	if err != nil {
		return errors.Join(err, x.Close())
	}
	return nil
}

func (x *Index) openFile(path string, readOnly bool) (isNew bool, err error) {
	x.path, x.worker = path, boltfile.NewWorker()
	x.file, err = boltfile.Open(path, boltfile.Options{
		ErrDamaged: ErrDamaged, NoSync: x.opts.NoSync, ReadOnly: readOnly,
		MapSize: min(1<<30, boltfile.MaxMapSize), PageSize: 4096, Freelist: bolt.FreelistMapType,
	})
	if err != nil {
		return false, x.named(err)
	}
	x.file.DB.AllocSize = 1 << 20
	x.isOpen.Store(true)
	err = x.View(func(tx *bolt.Tx) error {
		isNew = boltfile.IsNew(tx)
		return nil
	})
	return isNew, err
}

func (x *Index) readManifest(tx *bolt.Tx) error {
	m, err := dedupfile.Read(tx)
	if err != nil {
		return err
	}
	x.secret, x.lastRun = m.Secret, m.LastRun
	live := map[uint64]bool{}
	for _, info := range m.Runs {
		x.runs = append(x.runs, newRun(info))
		live[info.ID] = true
	}
	return tx.ForEach(func(name []byte, _ *bolt.Bucket) error {
		if id, ok := runOfBucket(name); ok && !live[id] {
			x.garbage = append(x.garbage, id)
			x.lastRun = max(x.lastRun, id)
		}
		return nil
	})
}

func (x *Index) putManifest(tx *bolt.Tx, runs []*run) error {
	return dedupfile.Update(tx, func(m *dedupfile.Manifest) {
		m.Runs, m.LastRun = nil, x.lastRun
		for _, r := range runs {
			m.Runs = append(m.Runs, r.Run)
		}
	})
}

// View calls fn in a read transaction, for the caller's own buckets or to copy the
// file. An error of fn fails the index. bbolt meets damage with a panic, so a panic
// in fn fails it with ErrDamaged.
func (x *Index) View(fn func(*bolt.Tx) error) error {
	if err := x.err(); err != nil {
		return err
	}
	return x.worker.Fail(x.named(x.file.View(fn)))
}

// Update is View with a write transaction, which is committed unless fn fails.
func (x *Index) Update(fn func(*bolt.Tx) error) error {
	if err := x.err(); err != nil {
		return err
	}
	return x.worker.Fail(x.named(x.file.Update(fn)))
}

// Close closes the file, and discards the records that were not flushed. Closing again does nothing.
func (x *Index) Close() error {
	wasOpen := x.isOpen.Swap(false)
	if !wasOpen {
		return nil
	}
	return x.named(x.file.Close())
}

func (x *Index) err() error {
	if !x.isOpen.Load() {
		return ErrClosed
	}
	return x.worker.Err()
}

// named adds the file's path to an error.
func (x *Index) named(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrDamaged):
		return fmt.Errorf("%s: %w", x.path, err)
	}
	return fmt.Errorf("dedup index %s: %w", x.path, err)
}
