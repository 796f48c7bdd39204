// Package store is an ordered key-value store in one bbolt file, made for
// millions of random writes on a small heap.
//
// Writes gather in a memory table. Checkpoint freezes the table as one atomic
// unit: after a crash the store opens at exactly some checkpoint, no older than
// Durable reported. A frozen table becomes a run, which is a sorted list of
// immutable, checksummed segments, and runs of similar size are merged in the
// background. Damage is reported through Err and never returned as data.
// The exception is bbolt's latest commit record: damage to it looks like a crash
// during that commit, and the store opens at the commit before.
//
// The caller supplies the locking. Put, Delete, DeleteRange, Checkpoint, Sync
// and Close are exclusive; Get, Scan and Dirty are shared; Run, Step, Durable
// and Err need no lock.
package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"replicator/internal/storage/boltfile"
)

// A write beyond these limits fails the store.
const (
	MaxKey   = 16 << 10
	MaxValue = 256 << 20
)

var (
	// ErrDamaged means that the file does not hold what was written to it.
	ErrDamaged = errors.New("the file is damaged")
	// ErrLocked means that another store has the file open.
	ErrLocked = boltfile.ErrLocked
	// ErrClosed means that the store was used after Close.
	ErrClosed = errors.New("the store is closed")
)

// Options adjusts a store. The zero value suits production.
type Options struct {
	// NoSync skips fsync, for disposable stores and tests.
	NoSync bool
	// ReadOnly opens a file that exists, and never changes it.
	ReadOnly bool
	// LockTimeout is how long Open waits for the file's lock. Default 1 s.
	LockTimeout time.Duration
	// BlockSize is the number of bytes under one checksum. Default 1 KiB.
	BlockSize int
	// SegmentSize is the number of bytes behind one filter. Default 1 MiB.
	SegmentSize int
	// MapSize is the address space reserved for the file. Reads pause while a
	// file outgrows it. Default 64 GiB on 64-bit Unix, and none elsewhere.
	MapSize int
	// Short, if set, reports whether the disk is short of space. The file then gives back what it frees.
	Short func() bool
	// Spare, if set, returns the bytes of the disk that a store which can do without them may take.
	Spare func() int64
	// Commit, if set, is called to make each durable change to the file, which adds about so many bytes.
	// A simulator fails or tears the change there.
	Commit func(path string, bytes int, commit func() error) error
	// Touch, if set, is told of the records that each read or write has met, so that a test can count work.
	Touch func(records, bytes int)
}

// Store is an open store.
type Store struct {
	path string
	opts Options

	active     *memtable // guarded by the caller's lock
	checkpoint uint64    // guarded by the caller's lock

	frozen  atomic.Pointer[frozenTable]
	view    atomic.Pointer[view]
	views   atomic.Int32 // views whose transaction is open
	paused  sync.Mutex   // held while there is no view to read from
	durable atomic.Uint64
	closed  atomic.Bool

	worker *boltfile.Worker
	turn   chan struct{} // a lock over file that can be awaited in a select
	file   *file
}

// Open opens the store at path, creating it if there is none.
func Open(path string, opts Options) (*Store, error) {
	opts.BlockSize = cmp.Or(opts.BlockSize, 1<<10)
	opts.SegmentSize = cmp.Or(opts.SegmentSize, 1<<20)
	opts.MapSize = cmp.Or(opts.MapSize, boltfile.MaxMapSize)
	s := &Store{
		path: path, opts: opts, active: newMemtable(0),
		worker: boltfile.NewWorker(), turn: make(chan struct{}, 1),
	}
	var err error
	s.file, err = openFile(path, opts)
	if err != nil {
		return nil, s.fail(err)
	}
	if err := s.file.Guard(s.load); err != nil {
		_ = s.file.Close()
		return nil, s.fail(err)
	}
	return s, nil
}

// Put sets key to value, and copies both.
func (s *Store) Put(key, value []byte) {
	if len(key) > MaxKey || len(value) > MaxValue {
		_ = s.fail(fmt.Errorf("a key of %d bytes with a value of %d is over the limits of %d and %d",
			len(key), len(value), MaxKey, MaxValue))
		return
	}
	s.touch(1, len(key)+len(value))
	s.active.set(key, value, false)
}

// Delete removes key. A scan steps over deleted keys one by one until they are
// merged away, so the head of a queue is better trimmed with DeleteRange.
func (s *Store) Delete(key []byte) {
	s.touch(1, len(key))
	if len(key) <= MaxKey {
		s.active.set(key, nil, true)
	}
}

// DeleteRange removes the keys in [from, to), at a cost that does not depend on
// how many there are. A nil to means no end.
func (s *Store) DeleteRange(from, to []byte) {
	s.touch(1, len(from)+len(to))
	if to == nil {
		to = afterAll
	} else {
		to = bytes.Clone(to)
	}
	if bytes.Compare(from, to) < 0 {
		s.active.deleteRange(bytes.Clone(from), to)
	}
}

func (s *Store) touch(records, bytes int) {
	if s.opts.Touch != nil {
		s.opts.Touch(records, bytes)
	}
}

// Dirty returns the heap bytes taken by writes since the last Checkpoint.
func (s *Store) Dirty() int { return s.active.heap() }

// Durable returns the number of the last durable checkpoint, counted from Open.
func (s *Store) Durable() uint64 { return s.durable.Load() }

// Err returns the store's first failure. Once there is one, results of reads
// must not be trusted, and nothing more is written to the file.
func (s *Store) Err() error { return s.worker.Err() }

// fail records err unless there is an earlier failure, and returns the first.
func (s *Store) fail(err error) error {
	if errors.Is(err, ErrDamaged) {
		err = fmt.Errorf("%w; check the disk, and restore or rebuild the file", err)
	}
	return s.worker.Fail(fmt.Errorf("store %s: %w", s.path, err))
}

// Fail stops the store, which then writes nothing more to its file.
func (s *Store) Fail(cause error) { _ = s.fail(cause) }

// Close finishes a frozen checkpoint, discards later writes, and ends Run. It
// returns the store's failure, if any. Closing again does nothing.
func (s *Store) Close() error {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if s.closed.Load() {
		return nil
	}
	if f := s.frozen.Load(); f != nil && s.Err() == nil {
		if err := s.file.Guard(func() error { return s.flush(f) }); err != nil {
			_ = s.fail(err)
		}
	}
	s.pauseReads()
	defer s.paused.Unlock()
	s.closed.Store(true)
	s.active = newMemtable(0)
	s.frozen.Store(nil)
	s.worker.Wake()
	if err := s.file.Close(); err != nil {
		return s.fail(err)
	}
	return s.Err()
}
