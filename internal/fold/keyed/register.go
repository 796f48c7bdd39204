package keyed

import (
	"bytes"
	"fmt"

	"github.com/google/uuid"

	"replicator/conflict"
	"replicator/internal/event"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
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

// DecodeRegister reads a register of CloudEvents, which keeps parts of data.
func DecodeRegister(data []byte) (conflict.Register, error) {
	return conflict.Decode(data, cloudEvents)
}

func load(state *store.Store, key []byte) (conflict.Register, error) {
	data, found := state.Get(key)
	if !found {
		return conflict.New(cloudEvents), state.Err()
	}
	r, err := DecodeRegister(data)
	if err != nil {
		return r, fmt.Errorf("read a key's state: %w", err)
	}
	return r, nil
}

// Register returns the settled state of a key.
func Register(state *store.Store, stream, key string) (conflict.Register, error) {
	return load(state, append(keyspace.Registers.Named(stream), key...))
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
