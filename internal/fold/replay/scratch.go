package replay

import (
	"errors"
	"os"
	"path/filepath"

	"replicator/internal/base/problem"
	"replicator/internal/storage/store"
)

// spillBytes is how much a scratch store holds in memory before it writes.
const spillBytes = 8 << 20

// scratch is a directory of disposable stores.
type scratch struct {
	dir string
	// room is the most that its files may take.
	room   int64
	stores []*store.Store
}

// newScratch leaves half of the free space to the events that arrive meanwhile.
func newScratch(opts Options) (*scratch, error) {
	free, _, err := opts.Space()
	if err != nil {
		return nil, err
	}
	return &scratch{dir: opts.Dir, room: free / 2}, errors.Join(os.RemoveAll(opts.Dir), os.Mkdir(opts.Dir, 0o700))
}

func (s *scratch) open(name string) (*store.Store, error) {
	state, err := store.Open(filepath.Join(s.dir, name+".db"), store.Options{NoSync: true})
	if err == nil {
		s.stores = append(s.stores, state)
	}
	return state, err
}

// spill moves a store's writes from memory to its file.
func (s *scratch) spill(state *store.Store) (err error) {
	state.Checkpoint()
	for worked := true; worked; {
		worked, err = state.Step()
		if err != nil {
			return err
		}
	}
	files, err := os.ReadDir(s.dir)
	var used int64
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			return err
		}
		used += info.Size()
	}
	if used > s.room {
		return problem.New(problem.TooLarge, "it needs more than %d MiB of disk, which is half of what is free; make room, or ask another region", s.room>>20)
	}
	return err
}

func (s *scratch) remove() (err error) {
	for _, state := range s.stores {
		err = errors.Join(err, state.Close())
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}
