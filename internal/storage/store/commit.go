package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"replicator/internal/storage/boltfile"
)

// segmentsPerCommit bounds a transaction, and so the heap that it needs and the
// time that a checkpoint waits behind a merge.
const segmentsPerCommit = 4

// commit stores the built segments, makes runs the content of the store, and
// frees the segments that they do not name, all atomically.
func (s *Store) commit(runs []*run) error {
	runs = dropEmpty(runs)
	unused := maps.Clone(s.file.stored)
	for _, r := range runs {
		for _, p := range r.parts {
			delete(unused, p.id)
		}
	}
	var freed []extent
	err := s.write(runs, func(tx *bolt.Tx) error {
		freed = nil
		for _, id := range slices.Sorted(maps.Keys(unused)) {
			pages, err := s.file.free(tx, id)
			if err != nil {
				boltfile.Damaged("freeing segment %d: %v", id, err)
			}
			if pages.length > 0 {
				freed = append(freed, pages)
			}
		}
		return tx.Bucket(metaBucket).Put(manifestKey, encodeManifest(runs))
	})
	for id := range unused {
		delete(s.file.stored, id)
	}
	if err == nil {
		s.giveBack(freed)
	}
	return err
}

// stage stores the built segments for a later commit to name. After a crash,
// the first commit frees them.
func (s *Store) stage() error {
	return s.write(s.view.Load().runs, func(*bolt.Tx) error { return nil })
}

// write stores the built segments and calls also in one transaction, then
// publishes runs. It may move the mapping, so no runCursor may be used across it.
func (s *Store) write(runs []*run, also func(*bolt.Tx) error) error {
	f := s.file
	change := func(tx *bolt.Tx) error {
		for _, g := range f.built {
			b, err := tx.Bucket(segmentsBucket).CreateBucket(segmentName(g.id))
			if err != nil {
				return err
			}
			if err := b.Put(segmentKey, g.value); err != nil {
				return err
			}
		}
		if err := also(tx); err != nil {
			return err
		}
		return s.Err() // a reader may have met damage meanwhile
	}
	remap := false
	err := s.durably(func() error {
		err := f.update(false, change)
		remap = errors.Is(err, bolterrors.ErrMaxSizeReached)
		if !remap {
			return err
		}
		s.pauseReads()
		return f.update(true, change)
	})
	if remap {
		defer s.paused.Unlock()
	}
	if err != nil {
		return fmt.Errorf("writing: %w", err)
	}
	return s.refresh(func(tx *bolt.Tx) []*run {
		segments := tx.Bucket(segmentsBucket)
		for _, g := range f.built {
			g.bind(f.segmentValue(segments, g.id))
			f.stored[g.id] = true
		}
		f.written()
		if remap {
			all := slices.Clone(f.parts)
			for _, r := range runs {
				all = append(all, r.parts...)
			}
			for _, p := range all {
				p.bind(f.segmentValue(segments, p.id))
			}
		}
		return runs
	})
}

// durably calls commit, which changes the file and syncs it.
func (s *Store) durably(commit func() error) error {
	if s.opts.Commit == nil {
		return commit()
	}
	bytes := 0
	for _, g := range s.file.built {
		bytes += len(g.value)
	}
	return s.opts.Commit(s.path, bytes, commit)
}

// refresh publishes the runs that read returns, under a new transaction.
func (s *Store) refresh(read func(*bolt.Tx) []*run) error {
	tx, err := s.file.DB.Begin(false)
	if err != nil {
		return err
	}
	published := false
	defer func() {
		if !published {
			_ = tx.Rollback()
		}
	}()
	s.file.measure(tx)
	s.publish(read(tx), tx)
	published = true
	return nil
}

// dropEmpty removes empty runs, except one that an unfinished merge is to fill.
func dropEmpty(runs []*run) (kept []*run) {
	for _, r := range runs {
		if len(r.parts) > 0 || !r.draining && len(kept) > 0 && kept[len(kept)-1].draining {
			kept = append(kept, r)
		}
	}
	return kept
}
