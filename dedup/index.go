// Package dedup is the identity index: it knows the place of every copy of an
// identity that a region holds, and which events are twins of one another.
//
// Recent identities sit in memory and spill into sorted, immutable runs in a
// bbolt file, behind filters. A filter only saves a look-up, so answers are
// exact. Nothing reaches the file before the journal has made it durable, and
// the file names the position that it reflects, so a replay repairs any crash.
// Every answer from the file is checksummed: damage gives ErrDamaged, never a
// wrong answer. The heap holds two memory tables and the filter cache, however
// many identities and twins there are.
//
// An index holds up to 65,536 origins, each with numbers below 2^48.
package dedup

import (
	"cmp"
	"crypto/cipher"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"

	"replicator/vclock"
)

// ErrDamaged is wrapped by every error that comes of a corrupt index file.
var ErrDamaged = errors.New("the dedup index is damaged")

var errClosed = errors.New("the dedup index is closed")

// Options tunes an index. The zero value gives the defaults.
type Options struct {
	SpillAt     int  // identities kept in memory before a spill; default 262,144
	FilterCache int  // bytes of filters kept on the heap; default 32 MiB
	NoSync      bool // skip fsync, which only a test can afford
}

// Index is an open identity index. Add, AddNew and Commit belong to one
// goroutine; the other methods may be called from any. After a failure of the
// file, every call returns that failure.
type Index struct {
	opts    Options
	file    *file
	secret  [32]byte
	opened  vclock.Clock
	failure atomic.Pointer[error]
	wake    chan struct{}

	// The locks are taken in the order front, work, mu.

	front    sync.Mutex // the side that adds; only Close and the Find of a reader contend for it
	ciphers  map[string]cipher.Block
	keys     []key
	hits     []hit
	maybe    []int
	frozenAt vclock.Clock // the position of the last table frozen

	work      sync.Mutex   // the side that writes the file
	durable   vclock.Clock // changed under both work and mu
	lastRun   uint64
	spilling  *spill
	merging   *merge
	garbage   []uint64     // runs in the file that nobody reads any more
	nextSweep vclock.Stamp // no page of notes expires until the limit passes this
	chunks    arena

	mu               sync.RWMutex // never held across a write to the file
	active           *table       // its entries belong to front, its notes to mu
	frozen, spare    *table
	runs             []*run // oldest first; changed under both work and mu
	origins          origins
	identitiesBefore vclock.Stamp
	twinsBefore      vclock.Stamp
	expiryAsked      atomic.Bool
	spillAsked       atomic.Bool
}

// Open opens the index at path, creating it if there is none.
func Open(path string, opts Options) (*Index, error) {
	if opts.SpillAt < 0 || opts.FilterCache < 0 {
		return nil, fmt.Errorf("open dedup index %s: SpillAt and FilterCache must not be negative", path)
	}
	opts.SpillAt = cmp.Or(opts.SpillAt, 256<<10)
	opts.FilterCache = cmp.Or(opts.FilterCache, 32<<20)
	f, err := openFile(path, opts.NoSync, false)
	if err != nil {
		return nil, err
	}
	x := &Index{
		opts:             opts,
		file:             f,
		wake:             make(chan struct{}, 1),
		ciphers:          map[string]cipher.Block{},
		active:           newTable(opts.SpillAt),
		nextSweep:        never,
		identitiesBefore: never,
		twinsBefore:      never,
	}
	if err := x.load(); err != nil {
		return nil, errors.Join(err, f.close())
	}
	return x, nil
}

// Position returns what was durable at Open. The caller replays every journal
// batch that it does not cover through Add, in journal order, and calls Commit
// along the way, since only Commit bounds the memory table.
func (x *Index) Position() vclock.Clock { return x.opened }

// Close spills what is committed, so that a restart replays nothing, and ends
// Run. It returns the failure that stopped the index, if one did.
func (x *Index) Close() error {
	x.front.Lock()
	defer x.front.Unlock()
	x.work.Lock()
	defer x.work.Unlock()
	err := x.err()
	if errors.Is(err, errClosed) {
		return nil
	}
	if err == nil {
		err = x.spillCommitted()
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.failure.Store(&errClosed)
	x.signal()
	return errors.Join(err, x.file.close())
}

// WriteTo copies the index's file as of its last commit.
func (x *Index) WriteTo(w io.Writer) (n int64, err error) {
	// A failure of w is not one of the index.
	var copyErr error
	err = x.file.view(func(tx *bolt.Tx) error {
		n, copyErr = tx.WriteTo(w)
		return nil
	})
	return n, errors.Join(x.fail(err), copyErr)
}

// Fail stops the index, which then writes nothing more to its file.
func (x *Index) Fail(cause error) { _ = x.fail(cause) }

func (x *Index) err() error {
	if err := x.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// fail stops the index for good if err is not nil, and returns err.
func (x *Index) fail(err error) error {
	if err != nil {
		failure := err
		x.failure.CompareAndSwap(nil, &failure)
		x.signal()
	}
	return err
}

func (x *Index) signal() {
	select {
	case x.wake <- struct{}{}:
	default:
	}
}
