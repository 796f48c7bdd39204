package dedup

import (
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"

	"replicator/vclock"
)

// compactSteps bounds the merging that follows one flush. It is more than a full
// table causes on average, so runs do not pile up.
const compactSteps = 32

// Set is a set of UUIDs in a file. It is safe for concurrent use. The calls that
// write the file do so before they return, and other calls wait for them.
// After a failure of the file, every call returns that failure.
type Set struct {
	mu     sync.Mutex
	index  Index
	before int64 // ids of an earlier time have expired
}

// Open opens the set at path, creating it if the file is missing or has 0 bytes.
func Open(path string, opts Options) (*Set, error) {
	s := new(Set)
	if err := s.index.open(path, opts, nil); err != nil {
		return nil, err
	}
	return s, nil
}

// Seen reports for each id whether the set holds it, and adds nothing.
func (s *Set) Seen(scope string, ids []uuid.UUID) ([]bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen(scope, ids)
}

func (s *Set) seen(scope string, ids []uuid.UUID) ([]bool, error) {
	matches, err := s.index.Find(scope, ids)
	if err != nil {
		return nil, err
	}
	seen := make([]bool, len(ids))
	for _, m := range matches {
		if m.Time >= s.before {
			seen[m.I] = true
		}
	}
	return seen, nil
}

// Add adds the ids that the set does not hold, and reports for each id whether it
// had been seen, in an earlier call or earlier in ids. The time at, usually the
// present, is what Expire goes by; an id that had been seen keeps its first time.
// Times are held within the years 1970 to 2262.
//
// The ids are durable after the next Sync or Close. Add itself syncs whenever
// Options.SpillAt ids have gathered.
func (s *Set) Add(scope string, ids []uuid.UUID, at time.Time) (seen []bool, err error) {
	if at.IsZero() {
		return nil, errors.New("dedup: Add needs the time from which the ids age, such as time.Now()")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	seen, err = s.seen(scope, ids)
	if err != nil {
		return nil, err
	}
	fresh := make([]uuid.UUID, 0, len(ids))
	inBatch := make(map[uuid.UUID]bool, len(ids))
	for i, id := range ids {
		seen[i] = seen[i] || inBatch[id]
		if !seen[i] {
			inBatch[id] = true
			fresh = append(fresh, id)
		}
	}
	if err := s.index.PutNew(scope, fresh, Record{Time: int64(vclock.StampOf(at))}, 0); err != nil {
		return nil, err
	}
	if n, limit := s.index.Buffered(); n < limit {
		return seen, nil
	}
	return seen, s.sync()
}

// Expire forgets the ids whose time is before the given one, which can then be
// added again. The limit only rises. Later syncs free their space, a whole run at
// a time. The limit is not stored: until Expire is called after an Open, ids whose
// space had not been freed count as seen again.
func (s *Set) Expire(before time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = max(s.before, int64(vclock.StampOf(before)))
	s.index.Expire(s.before)
}

// Sync makes all that was added durable. It costs a few fsyncs, so call it for a
// batch of ids and not for each.
func (s *Set) Sync() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sync()
}

func (s *Set) sync() error {
	if err := s.index.err(); err != nil {
		return err
	}
	n, _ := s.index.Buffered()
	done := n == 0 && !s.index.Expired()
	if !done {
		s.index.Freeze(n)
	}
	for !done {
		var err error
		done, err = s.index.Flush(nil)
		if err != nil {
			return err
		}
	}
	for range compactSteps {
		if worked, err := s.index.Compact(); err != nil || !worked {
			return err
		}
	}
	return nil
}

// Close syncs the set and closes its file. Closing again does nothing.
func (s *Set) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.sync()
	if errors.Is(err, ErrClosed) {
		return nil
	}
	return errors.Join(err, s.index.Close())
}
