package store

import "context"

// For each run beyond calmRuns, a checkpoint yields to a few steps of merging.
// That slows a writer that never pauses to the pace of the merges, so runs do
// not pile up, yet no checkpoint waits for a whole merge.
const (
	calmRuns    = 10
	stepsPerRun = 3
)

// Run does the background work until ctx ends or the store is closed, when it
// returns nil, or until the store fails.
func (s *Store) Run(ctx context.Context) error { return s.worker.Run(ctx, s.Step, ErrClosed) }

// Step does one bounded piece of background work, if there is any: it writes
// the frozen checkpoint, or else advances a merge, or else reclaims space.
func (s *Store) Step() (worked bool, err error) {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if s.closed.Load() {
		return false, ErrClosed
	}
	worked = s.step()
	return worked, s.Err()
}

// step needs the turn, and leaves its error in Err.
func (s *Store) step() (worked bool) {
	if s.Err() != nil {
		return false
	}
	err := s.file.Guard(func() (err error) {
		runs, frozen := s.view.Load().runs, s.frozen.Load()
		if frozen == nil || frozen.yielded < stepsPerRun*(len(runs)-calmRuns) {
			if planned, from, to := planMerge(runs, s.opts.SegmentSize); from < to {
				if frozen != nil {
					frozen.yielded++
				}
				worked = true
				return s.merge(planned, from, to)
			}
		}
		if frozen != nil {
			worked = true
			return s.flush(frozen)
		}
		worked, err = s.reclaim(runs)
		return err
	})
	if err != nil {
		_ = s.fail(err)
	}
	if !worked {
		s.file.freeBuffers()
	}
	return worked
}
