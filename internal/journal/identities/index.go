// Package identities is the journal's index of identities: it knows the place of
// every copy of an identity that a region holds, and which events are twins.
//
// The identities are in a dedup.Index, each with its place as the record. This
// package adds the notes of twins, in a bucket of the same file, and decides when
// to write. Nothing reaches the file before the journal has made it durable, and
// the file names the position that it reflects, so a replay repairs any crash.
// Damage gives dedup.ErrDamaged, never a wrong answer.
//
// An index holds up to 65,536 origins, each with numbers below 2^48.
package identities

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"

	"replicator/dedup"
	"replicator/internal/storage/boltfile"
	dedupfile "replicator/internal/storage/dedupfile"
	"replicator/vclock"
)

// Index is an open identity index. Add, AddNew and Commit belong to one
// goroutine; the other methods may be called from any. After a failure of the
// file, every call returns that failure.
type Index struct {
	ids    *dedup.Index
	worker *boltfile.Worker
	opened vclock.Clock
	closed atomic.Bool

	// The locks are taken in the order front, work, mu.

	front     sync.Mutex   // the side that adds; only Close and the Find of a reader contend for it
	committed int          // how many of the identities in memory are durable in the journal
	held      vclock.Clock // the journal's position at the last Commit
	frozenAt  vclock.Clock // and at the last freeze

	work      sync.Mutex   // the side that writes the file
	durable   vclock.Clock // changed under both work and mu
	nextSweep vclock.Stamp // no page of notes expires until the limit passes this

	mu          sync.RWMutex // never held across a write to the file
	notes       notePages    // since the last freeze; changed under both front and mu
	noted       int          // their number
	spilling    *spill
	origins     origins
	twinsBefore vclock.Stamp
	expiryAsked atomic.Bool
	spillAsked  atomic.Bool
}

// Open opens the index at path, creating it if there is none.
func Open(path string, opts dedup.Options) (*Index, error) {
	ids, err := dedup.OpenIndex(path, opts, createNotes)
	if err != nil {
		return nil, err
	}
	x := &Index{ids: ids, worker: boltfile.NewWorker(), notes: notePages{}, nextSweep: never, twinsBefore: never}
	err = ids.View(func(tx *bolt.Tx) error {
		m, err := dedupfile.Read(tx)
		x.opened, x.durable, x.frozenAt, x.held = m.Position, m.Position, m.Position, m.Position
		x.origins = newOrigins(m.Origins)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, ids.Close())
	}
	return x, nil
}

// Verify is dedup.Verify with the notes of twins. It returns the index's Position.
func Verify(ctx context.Context, path string, report func(offset int64, err error)) (position vclock.Clock, err error) {
	err = dedup.Verify(ctx, path, report, func(tx *bolt.Tx) error {
		m, err := dedupfile.Read(tx)
		if err != nil {
			return err
		}
		position = m.Position
		return verifyNotes(tx)
	})
	return position, err
}

// Position returns what was durable at Open. The caller replays every journal
// batch that it does not cover through Add, in journal order, and calls Commit
// along the way, since only Commit bounds the memory table.
func (x *Index) Position() vclock.Clock { return x.opened }

// WriteTo copies the index's file as of its last commit.
func (x *Index) WriteTo(w io.Writer) (n int64, err error) {
	// A failure of w is not one of the index.
	var copyErr error
	err = x.ids.View(func(tx *bolt.Tx) error {
		n, copyErr = tx.WriteTo(w)
		return nil
	})
	return n, errors.Join(x.worker.Fail(err), copyErr)
}

// Fail stops the index, which then writes nothing more to its file.
func (x *Index) Fail(cause error) { _ = x.worker.Fail(cause) }

// Close spills what is committed, so that a restart replays nothing, and ends
// Run. It returns the failure that stopped the index, if one did.
func (x *Index) Close() error {
	x.front.Lock()
	defer x.front.Unlock()
	x.work.Lock()
	defer x.work.Unlock()
	if x.closed.Load() {
		return nil
	}
	err := x.spillCommitted()
	x.mu.Lock()
	defer x.mu.Unlock()
	x.closed.Store(true)
	x.worker.Wake()
	return errors.Join(err, x.ids.Close())
}

func (x *Index) err() error {
	if x.closed.Load() {
		return dedup.ErrClosed
	}
	return x.worker.Err()
}
