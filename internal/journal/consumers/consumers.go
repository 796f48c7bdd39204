// Package consumers keeps the cursors of named readers. A change is a control
// record, in force wherever it is held; of two, the one with the later stamp wins.
//
// A group is a cursor with exceptions, which belongs to one region. Package feed/groups runs it.
package consumers

import (
	"fmt"
	"sync"

	"replicator/internal/base/codec"
	"replicator/internal/journal"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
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

func decode(record []byte) (id ID, e entry, err error) {
	r := codec.NewReader(record)
	id, e.cursor, e.filter = ID{r.Name(), r.Name()}, r.Text(), readFilter(r)
	if err := r.Close(); err != nil {
		return ID{}, entry{}, fmt.Errorf("read a consumer's record: %w", err)
	}
	return id, e, nil
}

type entry struct {
	cursor string
	filter Filter
	place  vclock.Place
	// saved is set for one that was in the checkpoint.
	saved bool
}

// Table is the consumers in force. It is safe for concurrent use.
type Table struct {
	Groups *GroupTable

	mu      sync.Mutex
	reader  *journal.Reader
	entries map[ID]entry
	// version rises with each change, from 1.
	version uint64
	// deletions is set while entries may hold a deleted consumer, which has an empty cursor.
	deletions bool
}

// Load starts from the fold's state, which stands at the given clock.
func Load(state *store.Store, at vclock.Clock, j *journal.Journal) (_ *Table, err error) {
	t := &Table{reader: j.NewReader(at, journal.Query{Stream: Topic}), entries: map[ID]entry{}, version: 1}
	prefix := keyspace.Consumers.Key()
	state.Scan(prefix, store.PrefixEnd(prefix), func(_, record []byte) bool {
		var id ID
		var e entry
		id, e, err = decode(record)
		t.entries[id] = e
		return err == nil
	})
	if err != nil {
		return nil, err
	}
	t.loadPlaces(state)
	t.Groups, err = loadGroups(state, at, j)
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

// Entry is a consumer in force.
type Entry struct {
	ID
	Cursor string
	Filter Filter
	// Place is that of its record, or zero if that was in the checkpoint.
	Place vclock.Place
	// Region is where its cursor was last stored, if that is known.
	Region string
}

// ListIfChanged returns the table's version and, if that is not the known one, its consumers in no order.
func (t *Table) ListIfChanged(known uint64) (all []Entry, version uint64, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.catchUp(); err != nil || t.version == known {
		return nil, known, err
	}
	all = make([]Entry, 0, len(t.entries))
	for id, e := range t.entries {
		region := e.place.Origin.Region
		if e.saved {
			e.place = vclock.Place{}
		}
		if e.cursor != "" {
			all = append(all, Entry{id, e.cursor, e.filter, e.place, region})
		}
	}
	return all, t.version, nil
}

// Maintain reads every record that the journal holds, so that it may be trimmed,
// and forgets the deletions that no earlier record can still undo. No record is to come with a stamp below floor.
func (t *Table) Maintain(floor vclock.Stamp) error {
	if err := t.Groups.maintain(); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.catchUp(); err != nil || !t.deletions {
		return err
	}
	t.deletions = false
	for id, e := range t.entries {
		if e.cursor == "" && e.place.Stamp <= floor {
			delete(t.entries, id)
		} else if e.cursor == "" {
			t.deletions = true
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
		id, e, err := decode(b.Record())
		if err != nil {
			return err
		}
		e.place = b.Place(0)
		if e.place.Compare(t.entries[id].place) > 0 {
			t.entries[id] = e
			t.version++
			t.deletions = t.deletions || e.cursor == ""
		}
	}
}
