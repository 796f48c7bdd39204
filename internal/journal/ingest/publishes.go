package ingest

import (
	"github.com/google/uuid"

	"replicator/internal/base/problem"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// MaxStreams bounds the streams that a region lets publishes create.
const MaxStreams = 10000

// keptIdentities is the most that the scratch space of a commit stays sized for.
const keptIdentities = 1 << 14

func (c *commit) addPublishes(stream string, requests []*request) error {
	stamp, cost := c.nextStamp(), uint64(0)
	if len(c.seen) > keptIdentities {
		c.seen, c.ids, c.repeated = map[uuid.UUID]struct{}{}, nil, nil
	}
	clear(c.seen)
	c.ids = c.ids[:0]
	streams, known := c.opts.Journal.Streams(stream)
	written := map[string]bool{} // by the conditional writes of this batch
	for _, r := range requests {
		if !known && streams+c.newStreams >= MaxStreams {
			r.err = problem.New(problem.Invalid, "stream %q would be one more than the limit of %d streams; publish to an existing one", stream, MaxStreams)
			continue
		}
		fresh, err := c.findDuplicates(r, stamp)
		if err != nil {
			return err
		}
		if fresh > 0 {
			r.err, err = c.admit(c.heads, cost+fresh)
			if err != nil {
				return err
			}
		}
		if r.err == nil && r.cond != nil && c.hasNew(r) {
			// A check sees only the journal, so it must wait until the earlier write is there.
			r.postponed = written[r.cond.Key]
			if r.postponed {
				continue
			}
			r.err = r.cond.Check()
			written[r.cond.Key] = r.err == nil
		}
		if r.err == nil {
			cost += fresh
			c.pack(r)
		}
	}
	if len(c.ids) > 0 {
		b, err := c.seal(batch.Draft{Kind: batch.Events, Stream: stream, IDs: c.ids, Body: c.packer.Pack()}, stamp)
		if err != nil {
			return err
		}
		if !known {
			c.newStreams++
		}
		add := c.opts.Index.AddNew
		if c.reused {
			add = c.opts.Index.Add // the fold has the last word on expiry, and needs the note
		}
		if err := add(stream, b.IDs, b.Place(0)); err != nil {
			return err
		}
	}
	held := c.heads.Clock()
	for _, r := range requests {
		r.result.Held = held
	}
	return nil
}

// findDuplicates marks in c.repeated the events of r that the index holds a live
// copy of, and returns an upper bound on the cost of the others.
func (c *commit) findDuplicates(r *request, now vclock.Stamp) (cost uint64, err error) {
	c.repeated = append(c.repeated[:0], make([]bool, len(r.ids))...)
	const perEvent = len(uuid.UUID{}) + batch.IndexCost
	size := r.size + perEvent*len(r.ids)
	var of []int
	var copies []vclock.Place
	err = c.opts.Index.Find(r.stream, r.ids, func(i int, at vclock.Place) { of, copies = append(of, i), append(copies, at) })
	if err != nil || len(copies) == 0 {
		return uint64(size), err
	}
	// A dropped twin has no window of its own: the copy that was taken decides.
	dropped, err := c.opts.Dropped(copies)
	for k, original := range copies {
		if i := of[k]; dropped.Has(k) || now >= c.opts.Expiry(original.Stamp) {
			c.reused = true
		} else if !c.repeated[i] {
			c.repeated[i], r.result.Stored = true, r.result.Stored.With(original.Dot)
			size -= len(r.events[i].Raw) + perEvent
		}
	}
	return uint64(size), err
}

func (c *commit) hasNew(r *request) bool {
	for i, id := range r.ids {
		if _, inBatch := c.seen[id]; !inBatch && !c.repeated[i] {
			return true
		}
	}
	return false
}

// pack adds the new events of r to the batch being built.
func (c *commit) pack(r *request) {
	inBatch := false
	for i, id := range r.ids {
		if c.repeated[i] {
			continue
		}
		inBatch = true
		c.seen[id] = struct{}{}
		if len(c.seen) > len(c.ids) {
			c.ids = append(c.ids, id)
			c.packer.Add(r.events[i].Raw)
			r.result.Accepted++
		}
	}
	r.result.Duplicates = len(r.ids) - r.result.Accepted
	if inBatch {
		last := vclock.Dot{Origin: c.opts.Self, Seq: c.heads.Of(c.opts.Self).Seq + uint64(len(c.ids))}
		r.result.Stored = r.result.Stored.With(last)
	}
}
