package dedup

import (
	"slices"

	"github.com/google/uuid"
	bolt "go.etcd.io/bbolt"
)

// Record is what an Index keeps with a UUID.
type Record struct {
	Time  int64  // nanoseconds since the Unix epoch, by which the record expires
	Value uint64 // the caller's own; values that lie close together take less of the file
}

// Match is a record of the id at index I of a batch.
type Match struct {
	I int
	Record
}

// Find returns every record of each id, flushed or not, in no particular order.
// The result is valid until the next Find or Put.
func (x *Index) Find(scope string, ids []uuid.UUID) ([]Match, error) {
	if err := x.err(); err != nil {
		return nil, err
	}
	if err := x.encipher(scope, ids); err != nil {
		return nil, err
	}
	x.mu.RLock()
	defer x.mu.RUnlock()
	x.matches = x.active.find(x.keys, x.matches[:0])
	if x.frozen != nil {
		x.matches = x.frozen.find(x.keys, x.matches)
	}
	if len(x.runs) == 0 {
		return x.matches, nil
	}
	err := x.View(func(tx *bolt.Tx) error {
		for _, r := range x.runs {
			x.maybe = r.candidates(tx, x.keys, x.maybe[:0])
			if len(x.maybe) == 0 {
				continue
			}
			entries := r.entries().reader(tx)
			for _, i := range x.maybe {
				x.matches = r.find(&entries, i, x.keys[i], x.matches)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return x.matches, nil
}

// Put gives ids[i] a record with the time of first, and its value plus i*step. The
// ids must be distinct. An id that has that very record is left as it is, so a
// batch can be put again. Put returns the ids' other records, as Find would.
func (x *Index) Put(scope string, ids []uuid.UUID, first Record, step uint64) (others []Match, err error) {
	matches, err := x.Find(scope, ids)
	if err != nil {
		return nil, err
	}
	var present []int
	others = matches[:0]
	for _, m := range matches {
		if m.Record == first.nth(m.I, step) {
			present = append(present, m.I)
		} else {
			others = append(others, m)
		}
	}
	slices.Sort(present)
	x.insert(first, step, slices.Compact(present))
	return others, nil
}

// PutNew is Put without the look-up, for ids that are known not to have those records.
func (x *Index) PutNew(scope string, ids []uuid.UUID, first Record, step uint64) error {
	if err := x.err(); err != nil {
		return err
	}
	if err := x.encipher(scope, ids); err != nil {
		return err
	}
	x.active.warm(x.keys)
	x.insert(first, step, nil)
	return nil
}

// insert adds x.keys, except those at the ascending indexes skip.
func (x *Index) insert(first Record, step uint64, skip []int) {
	for i, k := range x.keys {
		if len(skip) > 0 && skip[0] == i {
			skip = skip[1:]
			continue
		}
		x.active.insert(entry{k, first.nth(i, step)})
	}
}

func (r Record) nth(i int, step uint64) Record { return Record{r.Time, r.Value + uint64(i)*step} }
