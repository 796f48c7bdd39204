package dedup

import (
	"fmt"
	"slices"

	"github.com/google/uuid"
	bolt "go.etcd.io/bbolt"

	"replicator/vclock"
)

// A hit is a copy of the i-th identity of a batch.
type hit struct {
	i int
	spot
}

// Find calls found for every copy held of each id, committed or not, in no
// particular order. It does so only once the whole look-up has succeeded, and
// found must not call Find, Add, AddNew, Commit or Close.
func (x *Index) Find(stream string, ids []uuid.UUID, found func(i int, at vclock.Place)) error {
	x.front.Lock()
	defer x.front.Unlock()
	if err := x.lookUp(stream, ids); err != nil {
		return err
	}
	for _, h := range x.hits {
		found(h.i, x.origins.place(h.spot))
	}
	return nil
}

// Add inserts one batch, in which ids[i] has number first.Seq+i and the ids are
// distinct. Each is noted as a twin of every copy already held, and each such
// copy as a twin of it. Adding an event again at the same place changes nothing.
func (x *Index) Add(stream string, ids []uuid.UUID, first vclock.Place) error {
	x.front.Lock()
	defer x.front.Unlock()
	if err := x.lookUp(stream, ids); err != nil {
		return err
	}
	return x.insert(first, x.hits)
}

// AddNew is Add without the look-up, for ids that Find has just shown to have
// no copy.
func (x *Index) AddNew(stream string, ids []uuid.UUID, first vclock.Place) error {
	x.front.Lock()
	defer x.front.Unlock()
	if err := x.err(); err != nil {
		return err
	}
	if err := x.encipher(stream, ids); err != nil {
		return err
	}
	x.active.warm(x.keys)
	return x.insert(first, nil)
}

// lookUp sets x.keys and x.hits.
func (x *Index) lookUp(stream string, ids []uuid.UUID) error {
	if err := x.encipher(stream, ids); err != nil {
		return err
	}
	x.mu.RLock()
	defer x.mu.RUnlock()
	if err := x.err(); err != nil {
		return err
	}
	x.hits = x.active.find(x.keys, x.hits[:0])
	if x.frozen != nil {
		x.hits = x.frozen.find(x.keys, x.hits)
	}
	if len(x.runs) == 0 {
		return nil
	}
	return x.fail(x.file.view(func(tx *bolt.Tx) error {
		for _, r := range x.runs {
			x.maybe = r.sift(tx, x.keys, x.maybe[:0])
			if len(x.maybe) == 0 {
				continue
			}
			entries := r.entries().reader(tx)
			for _, i := range x.maybe {
				x.hits = r.find(&entries, i, x.keys[i], x.hits)
			}
		}
		return nil
	}))
}

// insert adds x.keys, of which hits are the earlier copies.
func (x *Index) insert(first vclock.Place, hits []hit) error {
	if len(x.keys) == 0 {
		return nil
	}
	if first.Seq == 0 || first.Seq > maxSeq-uint64(len(x.keys)-1) {
		return fmt.Errorf("dedup: %d events from number %d of %v: numbers must be from 1 to %d",
			len(x.keys), first.Seq, first.Origin, uint64(maxSeq))
	}
	origin, known := x.origins.index[first.Origin]
	if !known {
		var err error
		x.mu.Lock()
		origin, err = x.origins.intern(first.Origin)
		x.mu.Unlock()
		if err != nil {
			return err
		}
	}
	at := func(i int) spot { return spot{first.Stamp, (first.Seq+uint64(i))<<originBits | origin} }

	var again []int
	if len(hits) > 0 {
		x.mu.Lock()
		for _, h := range hits {
			if own := at(h.i); own == h.spot {
				again = append(again, h.i)
			} else {
				x.note(own, h.spot)
				x.note(h.spot, own)
			}
		}
		x.mu.Unlock()
		slices.Sort(again)
	}
	for i, k := range x.keys {
		if len(again) > 0 && again[0] == i {
			again = again[1:]
			continue
		}
		x.active.insert(entry{k, at(i)})
	}
	return nil
}
