package keyed

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"replicator/conflict"
	"replicator/internal/base/codec"
	"replicator/internal/event"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// cloudEvents is the format of every register. The value of binary data is its base64 string.
var cloudEvents = &conflict.Format{
	Type: func(raw []byte) []byte { return event.View(raw).Type() },
	Data: func(raw []byte) []byte {
		e := event.View(raw)
		if data := e.Data(); len(data) > 0 && string(data) != "null" {
			return data
		}
		return e.Attribute("data_base64")
	},
	Binary: func(raw []byte) bool { return len(event.View(raw).Attribute("data_base64")) > 0 },
	ID:     func(raw []byte) uuid.UUID { return event.View(raw).Identity() },
}

// inlineUpTo is the size past which an event that shares a record with others is stored on its own.
// The record then has an empty event in its place.
const inlineUpTo = 512

// The parts of a stream's share of keyspace.KeyedParts.
const (
	partEvents  = 'e'
	partUses    = 'u'
	partStep    = 's'
	partWaiting = 'w'
)

func partKey(stream string, part byte) codec.Writer {
	return append(keyspace.KeyedParts.Named(stream), part)
}

func eventKey(stream string, at vclock.Place) []byte {
	key := partKey(stream, partEvents)
	key.Place(at)
	return key
}

// stored is a register, and the places of those of its events that the store holds on their own.
type stored struct {
	conflict.Register
	apart []vclock.Place
}

// loadBare returns a register without the events that are stored on their own.
func loadBare(state *store.Store, key []byte) (conflict.Register, error) {
	data, found := state.Get(key)
	if !found {
		return conflict.New(cloudEvents), state.Err()
	}
	r, err := conflict.Decode(data, cloudEvents)
	if err != nil {
		return r, fmt.Errorf("read a key's state: %w", err)
	}
	return r, nil
}

func load(state *store.Store, stream string, key []byte) (s stored, err error) {
	s.Register, err = loadBare(state, key)
	for w := range s.Writes() {
		if len(w.Event) == 0 {
			s.apart = append(s.apart, w.Place)
		}
	}
	if err != nil || s.apart == nil {
		return s, err
	}
	s.Register = s.WithEvents(func(w conflict.Write) []byte {
		if len(w.Event) > 0 {
			return w.Event
		}
		raw, found := state.Get(eventKey(stream, w.Place))
		if !found {
			err = cmp.Or(state.Err(), fmt.Errorf("a key's state lacks event %d of %v", w.Place.Seq, w.Place.Origin))
		}
		return raw
	})
	return s, err
}

// save stores a register. Of several writes in force, each large one is written once, however often the others change.
func (t *Task) save(key []byte, s *stored) {
	r, before := s.Register, s.apart
	s.apart = nil
	if writes, _ := Measure(&r); writes > 1 && t.bounded() {
		r = r.WithEvents(func(w conflict.Write) []byte {
			if len(w.Event) <= inlineUpTo {
				return w.Event
			}
			if !hasPlace(before, w.Place) {
				t.store.Put(eventKey(t.stream, w.Place), w.Event)
			}
			s.apart = append(s.apart, w.Place)
			return nil
		})
	}
	for _, at := range before {
		if !hasPlace(s.apart, at) {
			t.store.Delete(eventKey(t.stream, at))
		}
	}
	t.value = r.Encode(t.value[:0])
	t.store.Put(key, t.value)
}

func hasPlace(places []vclock.Place, at vclock.Place) bool {
	return slices.ContainsFunc(places, func(p vclock.Place) bool { return p.Seq == at.Seq && p == at })
}

// Measure returns the number of writes in force, and the bytes of their events.
func Measure(r *conflict.Register) (writes, size int) {
	for w := range r.Writes() {
		writes++
		size += len(w.Event)
	}
	return writes, size
}

// Register returns the state of a key as the fold has it. Postponed lists the writes that it still lacks.
func Register(state *store.Store, stream, key string) (conflict.Register, error) {
	s, err := load(state, stream, append(keyspace.Registers.Named(stream), key...))
	return s.Register, err
}

// NextKey returns the first key from the given one on that has settled state.
func NextKey(state *store.Store, stream, from string) (key string, found bool) {
	prefix := keyspace.Registers.Named(stream)
	state.Scan(append(bytes.Clone(prefix), from...), store.PrefixEnd(prefix), func(k, _ []byte) bool {
		key, found = string(k[len(prefix):]), true
		return false
	})
	return key, found
}
