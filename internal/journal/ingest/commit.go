package ingest

import (
	"slices"
	"strings"

	"replicator/internal/journal/batch"
	"replicator/vclock"
)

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
	tick, now := w.tickDue(), w.opts.Clock.Elapsed()
	c := commit{Writer: w, heads: w.opts.Journal.Heads()}
	if err := w.measureShare(c.heads, false); err != nil {
		return err
	}
	// A conditional write must not cover anything that its condition did not see.
	conditional, others := splitConditional(local)
	if err := c.addLocal(conditional); err != nil {
		return err
	}
	// Remote batches go before the rest: this region's own then cover them, and
	// tell the peers so with the same fsync.
	for _, b := range remote {
		w.unconfirmed = w.unconfirmed || isWork(b)
		if err := c.addRemote(b); err != nil {
			return err
		}
	}
	beforeOwn := len(c.batches)
	if err := c.addLocal(others); err != nil {
		return err
	}
	if tick && len(c.batches) == beforeOwn || w.confirmationDue() {
		if _, err := c.seal(batch.Draft{Kind: batch.Tick}, c.nextStamp()); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(c.batches, isWork) {
		w.anyWork.note(now, w.opts.Linger)
	}
	if slices.ContainsFunc(c.batches, func(b *batch.Batch) bool { return isWork(b) && b.Origin == w.opts.Self }) {
		w.ownWork.note(now, w.opts.Linger)
	}
	if w.opts.Agree == nil {
		return w.store(c.batches)
	}
	return w.opts.Agree(c.batches, func() error { return w.store(c.batches) })
}

func isWork(b *batch.Batch) bool { return b.Kind != batch.Tick }

func (c *commit) addRemote(b *batch.Batch) error {
	c.batches, c.heads = append(c.batches, b), c.heads.With(b)
	if b.Kind != batch.Events {
		return nil
	}
	return c.opts.Index.Add(b.Stream, b.IDs, b.Place(0))
}

func splitConditional(requests []*request) (conditional, others []*request) {
	for _, r := range requests {
		if r.cond != nil {
			conditional = append(conditional, r)
		} else {
			others = append(others, r)
		}
	}
	return conditional, others
}

// addLocal makes one batch for each control record, and one for the publishes to each stream.
func (c *commit) addLocal(requests []*request) (err error) {
	slices.SortStableFunc(requests, func(a, b *request) int { return strings.Compare(a.stream, b.stream) })
	for len(requests) > 0 && err == nil {
		first, n := requests[0], 1
		if first.record != nil {
			err = c.addRecord(first)
		} else if first.drafts != nil {
			err = c.addStranded(first)
		} else {
			for n < len(requests) && requests[n].stream == first.stream {
				n++
			}
			err = c.addPublishes(first.stream, requests[:n])
		}
		requests = requests[n:]
	}
	return err
}

// addRecord leaves a refusal in the request, since it is not the commit's.
func (c *commit) addRecord(r *request) (err error) {
	if !r.vital {
		r.err = c.share.checkReserve()
	}
	if r.metered && r.err == nil {
		r.err, err = c.admit(c.heads, uint64(r.size))
	}
	if r.err != nil || err != nil {
		return err
	}
	b, err := c.seal(batch.Draft{Kind: batch.Control, Stream: r.stream, Body: r.record}, c.nextStamp())
	if err == nil {
		r.result = Result{Stored: vclock.Clock{b.Last()}, Held: c.heads.Clock()}
	}
	return err
}

func (c *commit) nextStamp() vclock.Stamp { return c.heads.Stamp().Next(c.opts.Time.Now()) }

func (c *commit) seal(d batch.Draft, stamp vclock.Stamp) (*batch.Batch, error) {
	b, err := batch.Build(d, batch.Author{Origin: c.opts.Self, Held: c.heads, Settled: c.share.settled, Share: c.share.each}, stamp)
	if err != nil {
		return nil, err
	}
	c.batches, c.heads = append(c.batches, b), c.heads.With(b)
	c.lastOwn, c.stamped, c.unconfirmed = c.opts.Clock.Elapsed(), true, false
	return b, nil
}
