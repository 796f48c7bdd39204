package fold

import (
	"cmp"

	"replicator/internal/fold/derived"
	"replicator/internal/storage/store"
)

// View is the fold's state between two steps.
type View struct {
	Progress
	State   *store.Store
	Derived *derived.Streams

	jobs []*job
}

// View calls read, which must not write, while the fold waits. So it should be brief.
func (f *Fold) View(read func(View) error) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.view(read)
}

// Exclusive is View for a reader that has a task write out what it has cached.
func (f *Fold) Exclusive(read func(View) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.view(read)
}

func (f *Fold) view(read func(View) error) error {
	err := read(View{f.Progress(), f.opts.Store, f.derived, f.jobs})
	return cmp.Or(f.opts.Store.Err(), err)
}
