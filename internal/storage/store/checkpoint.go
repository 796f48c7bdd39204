package store

import "slices"

// frozenTable is a checkpoint on its way to the file.
type frozenTable struct {
	*memtable
	number  uint64
	written chan struct{}
	yielded int // steps of merging that went first
}

// Checkpoint freezes all writes so far as one atomic unit, for Run or Step to
// make durable, and returns its number. It blocks only while the previous
// checkpoint is unwritten, and writes that one itself if nothing else is.
// After a failure the number never becomes durable.
func (s *Store) Checkpoint() uint64 {
	s.checkpoint++
	if s.awaitFrozen() != nil {
		return s.checkpoint
	}
	if s.active.empty() {
		s.durable.Store(s.checkpoint)
		return s.checkpoint
	}
	s.frozen.Store(&frozenTable{memtable: s.active, number: s.checkpoint, written: make(chan struct{})})
	s.active = newMemtable(len(s.active.entries))
	s.worker.Wake()
	return s.checkpoint
}

// Sync makes all writes so far durable.
func (s *Store) Sync() error {
	s.Checkpoint()
	return s.awaitFrozen()
}

func (s *Store) awaitFrozen() error {
	if s.closed.Load() {
		return s.fail(ErrClosed)
	}
	for f := s.frozen.Load(); f != nil && s.Err() == nil; f = s.frozen.Load() {
		select {
		case <-f.written:
		case s.turn <- struct{}{}:
			if s.frozen.Load() != nil {
				s.step()
			}
			<-s.turn
			s.worker.Wake() // the new run may call for a merge
		}
	}
	return s.Err()
}

// flush writes a frozen table as the newest run, and applies its range
// deletions to the older ones.
func (s *Store) flush(f *frozenTable) error {
	runs := slices.Clone(s.view.Load().runs)
	deleted := union(f.deleted, nil)
	for i, r := range runs {
		runs[i] = r.without(deleted)
	}
	var it iterator
	it.add(&flushCursor{memCursor: memCursor{f.memtable, f.sort(0, uint32(len(f.entries)))}}, nil, [2]spans{})

	// A small checkpoint absorbs a small run, so a trickle of writes costs one
	// transaction each and adds no runs.
	small := s.opts.SegmentSize / 16
	absorb := f.heap() <= s.opts.SegmentSize && len(runs) > 0 && !runs[0].draining && runs[0].size <= int64(small)
	if absorb {
		it.add(&runCursor{run: runs[0]}, nil, [2]spans{})
		runs = runs[1:]
	}
	for ; it.current() != nil; it.next() {
		s.file.keep(&it.current().record, runs)
		if !absorb && len(s.file.built) >= segmentsPerCommit {
			if err := s.stage(); err != nil {
				return err
			}
		}
	}
	if err := s.commit(slices.Insert(runs, 0, newRun(s.file.take(), false))); err != nil {
		return err
	}
	s.durable.Store(f.number)
	s.frozen.Store(nil)
	close(f.written)
	return nil
}
