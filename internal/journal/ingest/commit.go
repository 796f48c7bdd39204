package ingest

import (
	"slices"
	"strings"

	"github.com/google/uuid"

	"replicator/internal/base/problem"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// MaxStreams bounds the streams that publishes can give events to keep. One whose events are all trimmed does not count.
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
	// positions says where identities are in the batch being built. Only a duplicate fills it.
	positions map[uuid.UUID]int
}

// Step makes one commit, if anything is queued that cannot wait, or a tick is due. An error is fatal.
func (w *Writer) Step() (worked bool, err error) {
	due := w.tickDue() || w.confirmationDue()
	local, remote := w.queue.take(!due && w.expects(w.anyWork))
	if len(local)+len(remote) == 0 && !due {
		// The allowance must be right without commits too: after a start with no peer in reach, and between sparse ticks.
		return false, w.measureShare(w.opts.Journal.Heads(), false)
	}
	w.stallsAt.Store(int64(w.opts.Clock.Elapsed() + stalledAfter))
	err = w.commit(local, remote)
	w.stallsAt.Store(0)
	if err == nil {
		w.count(local, remote)
	}
	w.answer(local, err)
	return true, err
}

// commit puts the batches of one fsync together, and stores them.
func (w *Writer) commit(local []*request, remote []*batch.Batch) error {
	tick := w.tickDue()
	now := w.opts.Clock.Elapsed()
	c := commit{Writer: w, heads: w.opts.Journal.Heads()}
	if err := w.measureShare(c.heads, false); err != nil {
		return err
	}
	if err := c.addOpening(); err != nil {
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
		if _, err := c.build(batch.Draft{Kind: batch.Tick}, c.nextStamp()); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(c.batches, isWork) {
		w.anyWork.observe(now, w.opts.Linger)
	}
	if slices.ContainsFunc(c.batches, hasContent) {
		w.fullSince = now
	}
	if slices.ContainsFunc(c.batches, func(b *batch.Batch) bool { return isWork(b) && b.Origin == w.opts.Self }) {
		w.ownWork.observe(now, w.opts.Linger)
	}
	if w.opts.Replicate == nil {
		return w.store(c.batches)
	}
	return w.opts.Replicate(c.batches, func() error { return w.store(c.batches) })
}

func isWork(b *batch.Batch) bool { return b.Kind != batch.Tick }

// hasContent is false for a tick, and for an empty record, which shows only that its region is there.
func hasContent(b *batch.Batch) bool {
	return b.Kind == batch.Events || b.Kind == batch.Control && len(b.Record()) > 0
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

func (c *commit) addRemote(b *batch.Batch) error {
	c.batches, c.heads = append(c.batches, b), c.heads.With(b)
	return c.index(b)
}

// index enters the events of a batch, if it has any, and notes their twins.
func (w *Writer) index(b *batch.Batch) error {
	if b.Kind != batch.Events {
		return nil
	}
	return w.opts.Index.Add(b.Stream, b.IDs, b.Place(0))
}

// addLocal makes one batch for each control record, and one for the publishes to each stream.
func (c *commit) addLocal(requests []*request) (err error) {
	slices.SortStableFunc(requests, func(a, b *request) int { return strings.Compare(a.stream, b.stream) })
	for len(requests) > 0 && err == nil {
		first, n := requests[0], 1
		switch {
		case first.record != nil:
			err = c.addRecord(first)
		case first.drafts != nil:
			err = c.addStranded(first)
		default:
			for n < len(requests) && requests[n].stream == first.stream {
				n++
			}
			err = c.addPublishes(first.stream, requests[:n])
		}
		requests = requests[n:]
	}
	return err
}

// addPublishes makes one batch of the new events of the requests, and enters it in the index.
// A refusal is left in its request.
func (c *commit) addPublishes(stream string, requests []*request) error {
	stamp := c.nextStamp()
	var cost uint64
	if len(c.seen) > keptIdentities {
		c.seen, c.ids, c.repeated = map[uuid.UUID]struct{}{}, nil, nil
	}
	clear(c.seen)
	c.ids, c.positions = c.ids[:0], nil
	held := c.opts.Journal.HoldsStream(stream)
	tooMany := !held && c.streamsAreFull()
	written := map[string]bool{} // by the conditional writes of this batch
	for _, r := range requests {
		if tooMany {
			r.err = problem.New(problem.Invalid, "stream %q would be one more than the limit of %d streams with events; publish to an existing one, or wait until retention has emptied one", stream, MaxStreams)
			continue
		}
		fresh, err := c.findDuplicates(r, stamp)
		if err != nil {
			return err
		}
		if fresh > 0 {
			r.err, err = c.checkShare(c.heads, cost+fresh)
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
			c.pack(r, stamp)
		}
	}
	if len(c.ids) > 0 {
		b, err := c.build(batch.Draft{Kind: batch.Events, Stream: stream, IDs: c.ids, Body: c.packer.Pack()}, stamp)
		if err != nil {
			return err
		}
		if !held {
			c.newStreams++
		}
		add := c.opts.Index.AddNew
		if c.reused {
			add = c.opts.Index.Add // the fold decides whether the old copy has expired, so it must know of the twins
		}
		if err := add(stream, b.IDs, b.Place(0)); err != nil {
			return err
		}
	}
	all := c.heads.Clock()
	for _, r := range requests {
		r.result.Held = all
	}
	return nil
}

func (c *commit) streamsAreFull() bool {
	streams, _ := c.opts.Journal.Streams("")
	return streams+c.newStreams >= MaxStreams
}

// findDuplicates flags in c.repeated the events of r that the index holds a live copy of,
// under either identity, and returns an upper bound on the cost of the others and of what the rules will write for them.
func (c *commit) findDuplicates(r *request, now vclock.Stamp) (cost uint64, err error) {
	c.repeated = append(c.repeated[:0], make([]bool, len(r.ids))...)
	size, events := r.size, len(r.ids)
	copies, err := c.findCopies(r)
	if err != nil || len(copies) == 0 {
		return c.costOf(r.stream, size, events), err
	}
	// A twin that the fold dropped makes nothing a duplicate: only the copy that it took does.
	dropped, err := c.opts.Dropped(placesOf(copies))
	r.result.copies = copies[:0]
	for k, original := range copies {
		if dropped.Has(k) || now >= c.opts.Expiry(original.At.Stamp) {
			c.reused = true
			continue
		}
		r.result.copies = append(r.result.copies, original)
		if i := original.Of; !c.repeated[i] {
			c.repeated[i] = true
			r.result.Stored = r.result.Stored.With(original.At.Dot)
			size -= len(r.events[i].Raw)
			events--
		}
	}
	return c.costOf(r.stream, size, events), err
}

func (c *commit) costOf(stream string, size, events int) uint64 {
	const perEvent = len(uuid.UUID{}) + batch.IndexCost
	return uint64(size+perEvent*events) + c.debts.growth(stream).of(size, events).bytes()
}

// hasNew reports whether r has an event that is neither a duplicate nor already in the batch.
func (c *commit) hasNew(r *request) bool {
	for i, id := range r.ids {
		_, inBatch := c.seen[id]
		_, aliasInBatch := c.aliasInBatch(r, i)
		if !inBatch && !aliasInBatch && !c.repeated[i] {
			return true
		}
	}
	return false
}

// pack adds the new events of r to the batch being built, which will have the given stamp.
func (c *commit) pack(r *request, stamp vclock.Stamp) {
	inBatch := false
	for i, id := range r.ids {
		if c.repeated[i] {
			continue
		}
		inBatch = true
		if alias, found := c.aliasInBatch(r, i); found {
			id = alias
		}
		c.seen[id] = struct{}{}
		if len(c.seen) > len(c.ids) {
			c.ids = append(c.ids, id)
			c.packer.Add(r.events[i].Raw)
			r.result.Accepted++
		} else {
			r.result.copies = append(r.result.copies, Original{Of: i, At: vclock.Place{Stamp: stamp, Dot: c.dotInBatch(id)}})
		}
	}
	r.result.Duplicates = len(r.ids) - r.result.Accepted
	if inBatch {
		last := vclock.Dot{Origin: c.opts.Self, Seq: c.heads.Of(c.opts.Self).Seq + uint64(len(c.ids))}
		r.result.Stored = r.result.Stored.With(last)
	}
}

func (c *commit) nextStamp() vclock.Stamp { return c.heads.Stamp().Next(c.opts.Time.Now()) }

// build adds the next batch of this region to the commit.
func (c *commit) build(d batch.Draft, stamp vclock.Stamp) (*batch.Batch, error) {
	b, err := batch.Build(d, batch.Author{Origin: c.opts.Self, Held: c.heads, Settled: c.share.settled, Share: c.share.each}, stamp)
	if err != nil {
		return nil, err
	}
	c.batches, c.heads = append(c.batches, b), c.heads.With(b)
	c.lastOwn = c.opts.Clock.Elapsed()
	c.offered = c.share.worth()
	c.sparse.Store(int64((c.lastOwn - c.fullSince) / sparseParts))
	c.stamped = true
	c.unconfirmed = false
	return b, nil
}

// store makes a commit durable here, once the index has its identities.
func (w *Writer) store(batches []*batch.Batch) error {
	if err := w.opts.Journal.Append(batches); err != nil {
		return err
	}
	if err := w.opts.Index.Commit(w.opts.Journal.Heads().Clock()); err != nil {
		return err
	}
	return w.opts.Stored(batches)
}

// answer ends the wait of each request of a commit, which failed if err is not nil.
// Those that were postponed go back to the queue instead.
func (w *Writer) answer(requests []*request, err error) {
	var postponed []*request
	for _, r := range requests {
		if err != nil {
			r.err = stopped(err)
		} else if r.postponed {
			postponed = append(postponed, r)
			continue
		}
		close(r.done)
	}
	w.queue.putBack(postponed)
}
