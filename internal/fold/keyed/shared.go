package keyed

import (
	"cmp"
	"fmt"

	"replicator/conflict"
	"replicator/internal/base/codec"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// A large event is stored once for all the resolved conflicts that it is part of, and
// goes with the latest of them. They outlive their stream's rule, so these belong to no stream.

func placeName(at vclock.Place) []byte {
	var name codec.Writer
	name.Place(at)
	return name
}

func sharedKey(name []byte) []byte { return append(partKey("", partEvents), name...) }

// lastUses has the stamp of the latest conflict that refers to each event.
func lastUses(state *store.Store) aging { return aging{state, partKey("", partUses)} }

// share keeps a write's event for a conflict that arose at the given stamp.
func (t *Task) share(w conflict.Write, since vclock.Stamp) {
	name, uses := placeName(w.Place), lastUses(t.store)
	last, _, found := uses.get(name)
	if !found {
		t.store.Put(sharedKey(name), w.Event)
	}
	if !found || last < since {
		uses.put(name, since, nil)
	}
}

// loadShared gives a write its event, if that is stored on its own.
func loadShared(state *store.Store, w *conflict.Write) error {
	if len(w.Event) == 0 {
		w.Event, _ = state.Get(sharedKey(placeName(w.Place)))
	}
	if len(w.Event) == 0 {
		return cmp.Or(state.Err(), fmt.Errorf("a conflict lacks event %d of %v", w.Place.Seq, w.Place.Origin))
	}
	return nil
}

func forgetShared(state *store.Store, horizon vclock.Stamp) {
	for _, name := range lastUses(state).forget(horizon, nil) {
		state.Delete(sharedKey(name))
	}
}
