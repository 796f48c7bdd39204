package store

import (
	"io"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
)

// view is the runs of one commit, newest first. Its read transaction keeps
// bbolt from reusing their pages, and is shared by all reads until the next commit.
type view struct {
	runs []*run
	tx   *bolt.Tx
	refs atomic.Int32 // readers, plus one while it is current; never rises from zero
}

// acquire returns the current view, or nil with Err set if there will be none.
func (s *Store) acquire() *view {
	for {
		v := s.view.Load()
		if n := v.refs.Load(); n > 0 {
			acquired := v.refs.CompareAndSwap(n, n+1)
			if acquired {
				return v
			}
			continue
		}
		s.paused.Lock()
		gone := s.view.Load().refs.Load() == 0 && (s.closed.Load() || s.Err() != nil)
		s.paused.Unlock()
		if gone {
			_ = s.fail(ErrClosed)
			return nil
		}
	}
}

func (s *Store) release(v *view) {
	if v.refs.Add(-1) == 0 {
		s.retire(v)
	}
}

func (s *Store) retire(v *view) {
	_ = v.tx.Rollback() // fails only for a transaction that has ended
	s.views.Add(-1)
}

// publish makes runs current, and takes over tx.
func (s *Store) publish(runs []*run, tx *bolt.Tx) {
	v := &view{runs: runs, tx: tx}
	v.refs.Store(1)
	s.views.Add(1)
	if old := s.view.Swap(v); old != nil && old.refs.Load() > 0 {
		s.release(old)
	}
}

// pauseReads ends every read transaction, and returns holding s.paused. It waits
// for a moment with no reader and turns none away before then, since a scan
// that is waited for may itself be about to read. The caller's write lock makes
// such moments.
func (s *Store) pauseReads() {
	for {
		s.paused.Lock()
		v := s.view.Load()
		views := s.views.Load()
		if views == 0 {
			return
		}
		if views == 1 {
			last := v.refs.CompareAndSwap(1, 0)
			if last {
				s.retire(v)
				return
			}
		}
		s.paused.Unlock()
		time.Sleep(50 * time.Microsecond)
	}
}

// WriteTo copies the store's file as of its last commit. It needs no lock, and
// holds back the next commit until it is done.
func (s *Store) WriteTo(w io.Writer) (n int64, err error) {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if err := s.Err(); err != nil {
		return 0, err
	}
	err = s.file.View(func(tx *bolt.Tx) (err error) {
		n, err = tx.WriteTo(w)
		return err
	})
	return n, err
}
