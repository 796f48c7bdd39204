package journal

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"replicator/vclock"
)

// RollBefore makes the next Append begin a new segment if the last one began
// before the given stamp, so that a quiet journal can be trimmed too.
func (j *Journal) RollBefore(stamp vclock.Stamp) { j.rollBefore.Store(int64(stamp)) }

// Trim removes the oldest segments, for as long as mayGo agrees. It is given the stamp and
// the clock at a segment's end.
func (j *Journal) Trim(mayGo func(vclock.Stamp, vclock.Clock) bool) error {
	j.trimming.Lock()
	defer j.trimming.Unlock()
	if j.holds.Load() > 0 {
		return nil
	}
	j.mu.RLock()
	closed := j.segments[:len(j.segments)-1]
	old := j.base
	j.mu.RUnlock()
	// Closed segments never change, so mayGo runs without the lock, and may block.
	n := 0
	for n < len(closed) && mayGo(closed[n].heads.Stamp(), j.Cuts().ClampAll(closed[n].clock)) {
		n++
	}
	if n == 0 {
		return nil
	}
	doomed := closed[:n]

	next := base{next: old.next + uint64(n), heads: doomed[n-1].heads, last: maps.Clone(old.last)}
	for _, s := range doomed {
		_, ix, err := j.readIndex(s.id)
		if err != nil {
			return j.explain(s.id, err)
		}
		next.last.merge(ix.last)
	}
	if err := j.writeBase(next); err != nil {
		return fmt.Errorf("trim the journal: %w", err)
	}
	j.mu.Lock()
	j.base, j.segments = next, slices.Clone(j.segments[n:])
	j.mu.Unlock()
	for _, s := range doomed {
		if err := errors.Join(j.opts.FS.Remove(j.path(s.id, segmentSuffix)), j.opts.FS.Remove(j.path(s.id, indexSuffix))); err != nil {
			return fmt.Errorf("trim the journal: %w", err)
		}
	}
	return nil
}

// Pinned reports whether a Pin has yet to be released.
func (j *Journal) Pinned() bool { return j.holds.Load() > 0 }

// Pin keeps the journal from being trimmed until release is called.
func (j *Journal) Pin() (release func()) {
	j.trimming.Lock()
	defer j.trimming.Unlock()
	j.holds.Add(1)
	return sync.OnceFunc(func() { j.holds.Add(-1) })
}
