package ingest

import (
	"slices"
	"strings"

	"github.com/google/uuid"

	"replicator/internal/batch"
	"replicator/internal/problem"
	"replicator/vclock"
)

// MaxStreams bounds the streams that a region lets publishes create.
const MaxStreams = 10000

// keptIdentities is the most that the scratch space of a commit stays sized for.
const keptIdentities = 1 << 14

// commit is the batches of one fsync, while they are put together.
type commit struct {
	*Writer
	batches []*batch.Batch
	// heads is what the journal will hold with them.
	heads      batch.Heads
	newStreams int
	// reused is set once an identity is taken again after its copy has expired or been dropped.
	reused bool
}

func (w *Writer) commit(local []*request, remote []*batch.Batch) error {
	tick := w.tickDue()
	if len(local)+len(remote) == 0 && !tick {
		return nil
	}
	c := commit{Writer: w, heads: w.opts.Journal.Heads()}
	if err := w.measureShare(c.heads, false); err != nil {
		return err
	}
	// Remote batches go first: this region's own then cover them, and tell the
	// peers so with the same fsync.
	for _, b := range remote {
		tick = tick || b.Kind != batch.Tick
		if err := c.addRemote(b); err != nil {
			return err
		}
	}
	slices.SortStableFunc(local, func(a, b *request) int { return strings.Compare(a.stream, b.stream) })
	for rest := local; len(rest) > 0; {
		n, err := c.addLocal(rest)
		if err != nil {
			return err
		}
		rest = rest[n:]
	}
	if tick && len(c.batches) == len(remote) {
		if _, err := c.seal(batch.Draft{Kind: batch.Tick}, c.nextStamp()); err != nil {
			return err
		}
	}
	if err := w.opts.Journal.Append(c.batches); err != nil {
		return err
	}
	return w.opts.Index.Commit(c.heads.Clock())
}

func (c *commit) addRemote(b *batch.Batch) error {
	c.batches, c.heads = append(c.batches, b), c.heads.With(b)
	if b.Kind != batch.Events {
		return nil
	}
	return c.opts.Index.Add(b.Stream, b.IDs, b.Place(0))
}

// addLocal takes the first request, with those of the same stream that can share
// its batch, and returns how many it took.
func (c *commit) addLocal(requests []*request) (int, error) {
	first := requests[0]
	if first.record != nil {
		return 1, c.addRecord(first)
	}
	n := 1
	for n < len(requests) && requests[n].stream == first.stream {
		n++
	}
	return n, c.addPublishes(first.stream, requests[:n])
}

func (c *commit) addRecord(r *request) error {
	if r.err = c.share.checkReserve(); r.err != nil {
		return nil //nolint:nilerr // the refusal is the request's, not the commit's
	}
	b, err := c.seal(batch.Draft{Kind: batch.Control, Stream: r.stream, Body: r.record}, c.nextStamp())
	if err == nil {
		r.result = Result{Stored: vclock.Clock{b.Last()}, Held: c.heads.Clock()}
	}
	return err
}

func (c *commit) addPublishes(stream string, requests []*request) error {
	stamp, cost := c.nextStamp(), uint64(0)
	if len(c.seen) > keptIdentities {
		c.seen, c.ids, c.repeated = map[uuid.UUID]struct{}{}, nil, nil
	}
	clear(c.seen)
	c.ids = c.ids[:0]
	streams, known := c.opts.Journal.Streams(stream)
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
			if r.err, err = c.admit(c.heads, cost+fresh); err != nil {
				return err
			}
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

// pack adds the new events of r to the batch being built.
func (c *commit) pack(r *request) {
	inBatch := false
	for i, id := range r.ids {
		if c.repeated[i] {
			continue
		}
		inBatch = true
		if c.seen[id] = struct{}{}; len(c.seen) > len(c.ids) {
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

func (c *commit) nextStamp() vclock.Stamp { return c.heads.Stamp().Next(c.opts.Time.Now()) }

func (c *commit) seal(d batch.Draft, stamp vclock.Stamp) (*batch.Batch, error) {
	b, err := batch.Seal(d, batch.Author{Origin: c.opts.Self, Held: c.heads, Settled: c.share.settled, Share: c.share.each}, stamp)
	if err != nil {
		return nil, err
	}
	c.batches, c.heads = append(c.batches, b), c.heads.With(b)
	c.lastOwn, c.stamped = c.opts.Clock.Elapsed(), true
	return b, nil
}
