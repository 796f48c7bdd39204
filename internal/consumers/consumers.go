// Package consumers keeps the cursors of named readers. A change is a control
// record, in force wherever it is held; of two, the later in settled order wins.
package consumers

import (
	"fmt"
	"sync"

	"replicator/internal/batch"
	"replicator/internal/codec"
	"replicator/internal/journal"
	"replicator/internal/keyspace"
	"replicator/internal/store"
	"replicator/vclock"
)

// Topic is the topic of the control records.
const Topic = "$consumers"

// Max bounds the consumers that a region lets clients create.
const Max = 10000

// ID names a consumer.
type ID struct{ Stream, Name string }

// Record returns the control record that sets a cursor. An empty one deletes the consumer.
func Record(id ID, cursor string) []byte {
	var w codec.Writer
	w.Text(id.Stream)
	w.Text(id.Name)
	w.Text(cursor)
	return w
}

func decode(record []byte) (id ID, cursor string, err error) {
	r := codec.NewReader(record)
	id, cursor = ID{r.Name(), r.Name()}, r.Text()
	if err := r.Close(); err != nil {
		return ID{}, "", fmt.Errorf("read a consumer's record: %w", err)
	}
	return id, cursor, nil
}

// Settle applies a record, in settled order, to the fold's state.
func Settle(state *store.Store, b *batch.Batch) error {
	id, cursor, err := decode(b.Record())
	if err != nil {
		return err
	}
	key := keyspace.Consumers.Key()
	key.Text(id.Stream)
	key.Text(id.Name)
	if cursor == "" {
		state.Delete(key)
	} else {
		state.Put(key, b.Record())
	}
	return nil
}

type entry struct {
	cursor string
	place  vclock.Place
}

// Table is the consumers in force. It is safe for concurrent use.
type Table struct {
	mu      sync.Mutex
	reader  *journal.Reader
	entries map[ID]entry
}

// Load starts from the fold's state, which stands at the given clock.
func Load(state *store.Store, at vclock.Clock, j *journal.Journal) (_ *Table, err error) {
	t := &Table{reader: j.NewReader(at, journal.Query{Stream: Topic}), entries: map[ID]entry{}}
	prefix := keyspace.Consumers.Key()
	state.Scan(prefix, store.PrefixEnd(prefix), func(_, record []byte) bool {
		var id ID
		var cursor string
		id, cursor, err = decode(record)
		t.entries[id] = entry{cursor: cursor}
		return err == nil
	})
	if err != nil {
		return nil, err
	}
	return t, state.Err()
}

// Get returns a consumer's cursor, or "", and how many consumers there are.
func (t *Table) Get(id ID) (cursor string, count int, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	err = t.catchUp()
	return t.entries[id].cursor, len(t.entries), err
}

// Maintain reads every record that the journal holds, so that it may be trimmed,
// and forgets the deletions that no earlier record can still undo.
func (t *Table) Maintain(logTime vclock.Stamp) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.catchUp(); err != nil {
		return err
	}
	for id, e := range t.entries {
		if e.cursor == "" && e.place.Stamp <= logTime {
			delete(t.entries, id)
		}
	}
	return nil
}

func (t *Table) catchUp() error {
	for {
		b, err := t.reader.Next()
		if b == nil {
			return err
		}
		id, cursor, err := decode(b.Record())
		if err != nil {
			return err
		}
		if b.Place(0).Compare(t.entries[id].place) > 0 {
			t.entries[id] = entry{cursor, b.Place(0)}
		}
	}
}
