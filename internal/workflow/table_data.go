package workflow

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"iter"

	"replicator/internal/workflow/sagaevent"
	"replicator/internal/workflow/tracks"
	"replicator/saga"
)

// An instance is read and stored again for every event that concerns it. So the large data of its
// start and its answers is stored once, on its own, and a loaded instance has names in its place.
const (
	inlineUpTo = 1 << 10
	// A name is nameTag, with which no JSON begins, and then a hash of the data.
	nameTag  = 0
	nameSize = 1 + 16
)

func isName(data []byte) bool { return len(data) == nameSize && data[0] == nameTag }

func dataKey(ref sagaevent.Ref, name string) []byte {
	return appendRef(append([]byte{dataKeys}, name...), ref)
}

// eachData yields every place where the instance has an event's data.
func (in *instance) eachData() iter.Seq[*[]byte] {
	return func(yield func(*[]byte) bool) {
		for _, list := range [][]*tracks.Track{in.Tracks, in.heard} {
			for _, track := range list {
				if !yield(&track.Data) {
					return
				}
			}
		}
		for i := range in.Notices {
			if !yield(&in.Notices[i].Data) {
				return
			}
		}
	}
}

// names returns the names that the instance has, or nil.
func (in *instance) names() (names map[string]bool) {
	for data := range in.eachData() {
		if !isName(*data) {
			continue
		}
		if names == nil {
			names = map[string]bool{}
		}
		names[string(*data)] = true
	}
	return names
}

// storeData puts names in the place of an instance's large data, and deletes what it no longer names.
func (t *table) storeData(ref sagaevent.Ref, in *instance) {
	for data := range in.eachData() {
		if len(*data) <= inlineUpTo || !t.bounded() {
			continue
		}
		sum := sha256.Sum256(*data)
		name := append([]byte{nameTag}, sum[:nameSize-1]...)
		if !in.stored[string(name)] {
			t.store.Put(dataKey(ref, string(name)), *data)
		}
		*data = name
	}
	names := in.names()
	t.deleteData(ref, in, names)
	in.stored = names
}

func (t *table) deleteData(ref sagaevent.Ref, in *instance, except map[string]bool) {
	for name := range in.stored {
		if !except[name] {
			t.store.Delete(dataKey(ref, name))
		}
	}
}

// whole returns an instance's data, given that or its name.
func (t *table) whole(ref sagaevent.Ref, data []byte) []byte {
	if !isName(data) {
		return data
	}
	data, found := t.store.Get(dataKey(ref, string(data)))
	if !found {
		t.err = cmp.Or(t.failure(), fmt.Errorf("the state of saga %s %q lacks the data of an event", ref.Saga, ref.ID))
	}
	return data
}

// loadForCommand gives an instance the data that its commands carry.
func (t *table) loadForCommand(ref sagaevent.Ref, in *instance) {
	leader := in.Leader()
	leader.Data = t.whole(ref, leader.Data)
	for step := range leader.Rule.Steps {
		for _, kind := range [...]saga.Kind{saga.SendClaim, saga.SendCommand} {
			if done := in.Success(kind, step); done != nil {
				done.Data = t.whole(ref, done.Data)
			}
		}
	}
}
