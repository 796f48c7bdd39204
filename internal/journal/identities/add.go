package identities

import (
	"fmt"

	"github.com/google/uuid"

	"replicator/vclock"
)

// Find calls found for every copy held of each id, committed or not, in no
// particular order. It does so only once the whole look-up has succeeded, and
// found must not call Find, Add, AddNew, Commit or Close.
func (x *Index) Find(stream string, ids []uuid.UUID, found func(i int, at vclock.Place)) error {
	x.front.Lock()
	defer x.front.Unlock()
	if err := x.err(); err != nil {
		return err
	}
	matches, err := x.ids.Find(stream, ids)
	for _, m := range matches {
		found(m.I, x.origins.place(spotOf(m.Record)))
	}
	return x.worker.Fail(err)
}

// Add inserts one batch, in which ids[i] has number first.Seq+i and the ids are
// distinct. Each is noted as a twin of every copy already held, and each such
// copy as a twin of it. Adding an event again at the same place changes nothing.
func (x *Index) Add(stream string, ids []uuid.UUID, first vclock.Place) error {
	x.front.Lock()
	defer x.front.Unlock()
	at, err := x.firstSpot(first, len(ids))
	if err != nil {
		return err
	}
	others, err := x.ids.Put(stream, ids, at.record(), dotStep)
	if len(others) == 0 {
		return x.worker.Fail(err)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, m := range others {
		own, other := spot{at.stamp, at.dot + uint64(m.I)*dotStep}, spotOf(m.Record)
		x.note(own, other)
		x.note(other, own)
	}
	return nil
}

// AddNew is Add without the look-up, for ids that Find has just shown to have
// no copy.
func (x *Index) AddNew(stream string, ids []uuid.UUID, first vclock.Place) error {
	x.front.Lock()
	defer x.front.Unlock()
	at, err := x.firstSpot(first, len(ids))
	if err != nil {
		return err
	}
	return x.worker.Fail(x.ids.PutNew(stream, ids, at.record(), dotStep))
}

// firstSpot returns the spot of the first of n events, or why the index cannot take them.
func (x *Index) firstSpot(first vclock.Place, n int) (spot, error) {
	if err := x.err(); err != nil || n == 0 {
		return spot{}, err
	}
	if first.Seq == 0 || first.Seq > maxSeq-uint64(n-1) {
		return spot{}, fmt.Errorf("dedup: %d events from number %d of %v: numbers must be from 1 to %d", n, first.Seq, first.Origin, uint64(maxSeq))
	}
	origin, known := x.origins.index[first.Origin]
	if !known {
		if len(x.origins.list) == maxOrigins {
			return spot{}, fmt.Errorf("dedup: %v is one origin more than the limit of %d", first.Origin, maxOrigins)
		}
		x.mu.Lock()
		origin = x.origins.add(first.Origin)
		x.mu.Unlock()
	}
	return spot{first.Stamp, first.Seq<<originBits | origin}, nil
}
