package workflow

import (
	"bytes"
	"cmp"

	"github.com/google/uuid"

	"replicator/internal/base/codec"
	"replicator/internal/workflow/sagaevent"
	"replicator/saga"
)

// appendRef parts the name from the id with a zero byte. No name holds one, so refs sort by saga and then id.
func appendRef(key []byte, ref sagaevent.Ref) []byte {
	return append(append(append(key, ref.Saga...), 0), ref.ID...)
}

func readRef(b []byte) sagaevent.Ref {
	name, id, _ := bytes.Cut(b, []byte{0})
	return sagaevent.Ref{Saga: string(name), ID: string(id)}
}

// load returns an instance without what has become void, or nil.
func (t *table) load(ref sagaevent.Ref) *instance {
	in := t.loadAsStored(ref)
	if in != nil {
		in.dropVoid(ref, t.duty.cuts)
	}
	return in
}

func (t *table) loadAsStored(ref sagaevent.Ref) *instance {
	data, found := t.store.Get(appendRef([]byte{instanceKeys}, ref))
	if !found {
		return nil
	}
	in, err := t.decode(data)
	t.err = cmp.Or(t.err, err)
	return in
}

func (t *table) save(ref sagaevent.Ref, in *instance) {
	t.setStuck(ref, in, in.State() == saga.Stuck)
	t.storeData(ref, in)
	t.store.Put(appendRef([]byte{instanceKeys}, ref), t.encode(in))
}

func (t *table) setStuck(ref sagaevent.Ref, in *instance, stuck bool) {
	if in.stuck == stuck {
		return
	}
	in.stuck = stuck
	if stuck {
		t.store.Put(appendRef([]byte{stuckKeys}, ref), nil)
		t.stuck++
	} else {
		t.store.Delete(appendRef([]byte{stuckKeys}, ref))
		t.stuck--
	}
}

// replace deletes an instance, which may be nil, and returns an empty one.
func (t *table) replace(ref sagaevent.Ref, old *instance) *instance {
	if old == nil {
		return &instance{}
	}
	for _, track := range old.Tracks {
		for _, d := range track.Decisions {
			if d.Sends() {
				t.store.Delete(commandKey(ref.CommandID(d.Move)))
			}
		}
	}
	for _, n := range old.Notices {
		if n.Stranded.Sends() {
			t.store.Delete(commandKey(ref.CommandID(n.Stranded)))
		}
	}
	t.setStuck(ref, old, false)
	t.deleteData(ref, old, nil)
	t.store.Delete(appendRef([]byte{instanceKeys}, ref))
	return &instance{}
}

func commandKey(id uuid.UUID) []byte { return append([]byte{commandKeys}, id[:]...) }

// putCommand lets answers find their move. No worker can answer a claim.
func (t *table) putCommand(ref sagaevent.Ref, m saga.Move) {
	if m.Kind == saga.SendClaim {
		return
	}
	var w codec.Writer
	writeMove(&w, m)
	t.store.Put(commandKey(ref.CommandID(m)), appendRef(w, ref))
}

// command returns the move that sent a command, and its instance, which is nil if there is none.
func (t *table) command(id uuid.UUID) (ref sagaevent.Ref, m saga.Move, in *instance) {
	data, found := t.store.Get(commandKey(id))
	if !found {
		return ref, m, nil
	}
	r := codec.NewReader(data)
	m, ref = readMove(r), readRef(r.Rest())
	return ref, m, t.load(ref)
}
