package sources

import (
	"fmt"
	"maps"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// Table holds the latest frontier of each member that has sources. It is never changed.
type Table map[member.Member]Frontier

// With returns the table after a record. No frontier reaches past its own record,
// whatever its author's clock said.
func (t Table) With(b *batch.Batch) (Table, error) {
	frontier, err := ReadFrontier(b.Record())
	if err != nil {
		return t, err
	}
	for stream, until := range frontier {
		frontier[stream] = min(until, b.Stamp)
	}
	next := Table{}
	maps.Copy(next, t)
	next[member.Of(b.Origin)] = frontier
	if len(frontier) == 0 {
		delete(next, member.Of(b.Origin))
	}
	return next, nil
}

// Among returns the table without those who are not members.
func (t Table) Among(members []member.Member) Table {
	next := maps.Clone(t)
	maps.DeleteFunc(next, func(m member.Member, _ Frontier) bool { return !slices.Contains(members, m) })
	return next
}

// For returns, for each region that has a source of any of the streams, the least of their stamps.
func (t Table) For(streams []string) map[string]vclock.Stamp {
	least := map[string]vclock.Stamp{}
	for m, frontier := range t {
		for _, stream := range streams {
			if until, has := frontier[stream]; has {
				if known, ok := least[m.Region]; !ok || until < known {
					least[m.Region] = until
				}
			}
		}
	}
	return least
}

// Save puts the table in the fold's store.
func (t Table) Save(to *store.Store) {
	var w codec.Writer
	w.Len(len(t))
	for _, m := range slices.SortedFunc(maps.Keys(t), member.Member.Compare) {
		w.Member(m)
		t[m].write(&w)
	}
	to.Put(keyspace.Sources.Key(), w)
}

// Load returns the table that the fold's store holds.
func Load(from *store.Store) (Table, error) {
	data, found := from.Get(keyspace.Sources.Key())
	if !found {
		return nil, from.Err()
	}
	r, t := codec.NewReader(data), Table{}
	for range r.Len() {
		m := r.Member()
		t[m] = readFrontier(r)
	}
	if err := r.Close(); err != nil {
		return nil, fmt.Errorf("read the members' sources: %w", err)
	}
	return t, nil
}
