package consumers

import (
	"bytes"

	"replicator/internal/base/codec"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// A record can settle late, after one with a later stamp. So from format 2 on, the state has the place of
// each consumer's last record. That of a deletion stays for as long as an earlier record may come.

func keyOf(space keyspace.Space, id ID) []byte {
	key := space.Named(id.Stream)
	key.Text(id.Name)
	return key
}

// Settle applies a record to the fold's state, unless a later one has settled.
func Settle(state *store.Store, b *batch.Batch, keepPlace bool) error {
	id, e, err := decode(b.Record())
	if err != nil {
		return err
	}
	own, other := keyOf(keyspace.ConsumerPlaces, id), keyOf(keyspace.DeletedConsumers, id)
	if placeAt(state, own).Compare(b.Place(0)) > 0 || placeAt(state, other).Compare(b.Place(0)) > 0 {
		return nil
	}
	if e.cursor == "" {
		state.Delete(keyOf(keyspace.Consumers, id))
		own, other = other, own
	} else {
		state.Put(keyOf(keyspace.Consumers, id), b.Record())
	}
	if keepPlace {
		var place codec.Writer
		place.Place(b.Place(0))
		state.Put(own, place)
		state.Delete(other)
	}
	return nil
}

// placeAt returns the place that is stored under a key, or zero.
func placeAt(state *store.Store, key []byte) vclock.Place {
	data, found := state.Get(key)
	if !found {
		return vclock.Place{}
	}
	return codec.NewReader(data).Place()
}

// ForgetDeleted deletes the places of the deletions that are stamped below floor.
func ForgetDeleted(state *store.Store, floor vclock.Stamp) {
	var old [][]byte
	all := keyspace.DeletedConsumers.Key()
	state.Scan(all, store.PrefixEnd(all), func(key, place []byte) bool {
		if codec.NewReader(place).Place().Stamp < floor {
			old = append(old, bytes.Clone(key))
		}
		return true
	})
	for _, key := range old {
		state.Delete(key)
	}
}

func (t *Table) loadPlaces(state *store.Store) {
	for _, space := range []keyspace.Space{keyspace.ConsumerPlaces, keyspace.DeletedConsumers} {
		state.Scan(space.Key(), store.PrefixEnd(space.Key()), func(key, place []byte) bool {
			r := codec.NewReader(key[1:])
			id := ID{r.Name(), r.Name()}
			e := t.entries[id]
			e.place, e.saved = codec.NewReader(place).Place(), true
			t.entries[id], t.deletions = e, t.deletions || e.cursor == ""
			return true
		})
	}
}
