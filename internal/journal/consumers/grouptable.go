package consumers

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"replicator/internal/base/codec"
	"replicator/internal/base/member"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// GroupTable has the groups of every region, as their records say. It is safe for concurrent use.
type GroupTable struct {
	mu     sync.Mutex
	reader *journal.Reader
	chains map[GroupID]*chain
	// version rises with each change, from 1.
	version uint64
}

// chain is a group's last whole record, and the changes since.
type chain struct {
	records [][]byte
	entry   GroupEntry
}

// GroupEntry is a group in force.
type GroupEntry struct {
	GroupID
	Group
	// Last is its last record.
	Last vclock.Dot
}

func loadGroups(state *store.Store, at vclock.Clock, j *journal.Journal) (_ *GroupTable, err error) {
	t := &GroupTable{reader: j.NewReader(at, journal.Query{Stream: GroupTopic}), chains: map[GroupID]*chain{}, version: 1}
	all := keyspace.Groups.Key()
	state.Scan(all, store.PrefixEnd(all), func(_, value []byte) bool {
		r := codec.NewReader(value)
		err = t.apply(r.Dot(), r.Rest())
		return err == nil
	})
	return t, err
}

// ListIfChanged returns the table's version and, if that is not the known one, its groups by stream, name and owner.
func (t *GroupTable) ListIfChanged(known uint64) (all []GroupEntry, version uint64, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.catchUp(); err != nil || t.version == known {
		return nil, known, err
	}
	for _, id := range slices.SortedFunc(maps.Keys(t.chains), GroupID.compare) {
		all = append(all, t.chains[id].entry)
	}
	return all, t.version, nil
}

func (id GroupID) compare(other GroupID) int {
	return cmp.Or(strings.Compare(id.Stream, other.Stream), strings.Compare(id.Name, other.Name), id.Owner.Compare(other.Owner))
}

// Exceptions returns those of a group that has been listed, in their order.
func (t *GroupTable) Exceptions(id GroupID) (open []Exception, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.chains[id]
	if c == nil {
		return nil, nil
	}
	index := map[vclock.Dot]int{}
	for _, record := range c.records {
		rec, err := readGroupRecord(record, true)
		if err != nil {
			return nil, err
		}
		for _, e := range rec.Open {
			if i, known := index[e.Dot]; known {
				open[i] = e
			} else {
				index[e.Dot], open = len(open), append(open, e)
			}
		}
		for _, e := range rec.Closed {
			delete(index, e.Dot)
		}
	}
	kept := open[:0]
	for i, e := range open {
		if at, stays := index[e.Dot]; stays && at == i {
			kept = append(kept, e)
		}
	}
	return kept, nil
}

// maintain reads every record that the journal holds, so that it may be trimmed.
func (t *GroupTable) maintain() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.catchUp()
}

func (t *GroupTable) catchUp() error {
	for {
		b, err := t.reader.Next()
		if b == nil {
			return err
		}
		if err := t.apply(b.Last(), b.Record()); err != nil {
			return err
		}
	}
}

func (t *GroupTable) apply(at vclock.Dot, record []byte) error {
	rec, err := readGroupRecord(record, false)
	if err != nil {
		return err
	}
	id := GroupID{rec.ID, member.Of(at.Origin)}
	for _, lost := range rec.Inherited {
		delete(t.chains, GroupID{rec.ID, lost})
	}
	switch {
	case rec.Deleted:
		delete(t.chains, id)
	case rec.Change == 0:
		t.chains[id] = &chain{entry: GroupEntry{GroupID: id, Group: rec.Group}}
	}
	if c := t.chains[id]; c != nil {
		c.records = append(c.records, bytes.Clone(record))
		c.entry.Cursor, c.entry.Oldest, c.entry.Gaps, c.entry.Last = rec.Cursor, rec.Oldest, rec.Gaps, at
	}
	t.version++
	return nil
}

// SettleGroup applies a group's record to the fold's state, which has the same chains as a table.
func SettleGroup(state *store.Store, b *batch.Batch) error {
	rec, err := readGroupRecord(b.Record(), false)
	if err != nil {
		return err
	}
	id := GroupID{rec.ID, member.Of(b.Origin)}
	for _, lost := range rec.Inherited {
		deleteChain(state, GroupID{rec.ID, lost})
	}
	if rec.Change == 0 {
		deleteChain(state, id)
	}
	if !rec.Deleted {
		var value codec.Writer
		value.Dot(b.Last())
		value.Raw(b.Record())
		state.Put(chainKey(id, rec.Change), value)
	}
	return state.Err()
}

func chainKey(id GroupID, change int) []byte {
	key := codec.Writer(keyOf(keyspace.Groups, id.ID))
	key.Member(id.Owner)
	key.Fixed(uint64(change))
	return key
}

func deleteChain(state *store.Store, id GroupID) {
	for change := 0; ; change++ {
		key := chainKey(id, change)
		if _, found := state.Get(key); !found {
			return
		}
		state.Delete(key)
	}
}
