package joins

import (
	"bytes"

	"replicator/internal/base/codec"
	"replicator/vclock"
)

// A batch can match far more bytes than it holds, and so can one event. So its entries wait in a
// backlog, which is worked off in steps at the batch's log time. Between two the fold can
// checkpoint, or pause. The backlog is in memory, and is spilled to the store for a checkpoint.
const (
	stepBytes = 1 << 20
	// overhead is the bytes that are counted for each record, besides those of its events.
	overhead = 512
	// passCost is the bytes that are counted for passing over an expired entry, besides its own.
	passCost = 64
)

// pace says where a step ends.
type pace struct {
	limit int
	// deferred leaves all of a batch to the backlog. Steps then end where they may, since
	// no other rule acts between them: neither their number nor their ends are in any result.
	deferred bool
	// whole keeps all the matches of an arrival in one step.
	whole bool
	// eventsOnly leaves keys, timers and rewritten partners out of the count.
	eventsOnly bool
}

// step is what the current Take or Fire has cost.
type step struct {
	pace
	// events is the bytes of what has arrived or been emitted, and passed those that differ between
	// regions: of the expired entries that were met, and of the large events that the stream had to store.
	events, passed int
}

// currentPace is the pace of semantics 2. History is read at so many steps for each
// moment of log time, so there a batch begins at once, and all regions must count alike.
func (t *Task) currentPace() pace { return pace{limit: stepBytes, deferred: !t.reading} }

func (t *Task) beginStep(p pace) { t.step, t.table.written = step{pace: p}, 0 }

func (t *Task) stepIsFull() bool {
	cost := t.step.events
	if !t.step.eventsOnly {
		cost += t.table.written
	}
	if t.step.deferred {
		cost += t.step.passed
	}
	return cost >= t.step.limit
}

// admit lets an entry of the batch arrive, or puts it in the backlog.
func (t *Task) admit(e *entry) {
	if !t.step.deferred && !t.current.backlog && !t.stepIsFull() {
		done := t.arrive(e)
		if done {
			return
		}
	}
	t.current.backlog = true
	t.queue, t.queued = append(t.queue, e), t.queued+len(e.key)+len(e.event)
}

// spill moves the backlog to the store.
func (t *Task) spill() {
	for _, e := range t.queue {
		t.table.enqueue(e)
	}
	t.queue, t.queued = nil, 0
}

func (t *Task) workOffBacklog() {
	t.beginStep(t.backlogPace())
	if len(t.queue) > 0 {
		done := t.arriveAll(t.queue)
		for _, e := range t.queue[:done] {
			t.queued -= len(e.key) + len(e.event)
		}
		clear(t.queue[:done])
		t.queue = t.queue[done:]
		t.current.backlog = len(t.queue) > 0
		return
	}
	head, keys := t.table.backlogHead(t.step.limit)
	t.current.backlog = len(head) > 0
	done := t.arriveAll(head)
	if done > 0 {
		t.Store.DeleteRange(t.table.backlog, append(keys[done-1], 0))
	}
}

// arriveAll goes on until the step is full, and returns how many of the entries are done with.
func (t *Task) arriveAll(entries []*entry) (done int) {
	for done < len(entries) && !t.stepIsFull() {
		finished := t.arrive(entries[done])
		if !finished {
			break
		}
		done++
	}
	return done
}

// arrival is how far the first entry of the backlog has come with its partners.
type arrival struct {
	// from is the key in the store at which to go on. It is empty if the entry has not begun.
	from []byte
	// matches and bytes count against the limits on one event, and oldest is the least stamp of those partners.
	matches, bytes int
	oldest         vclock.Stamp
}

func (t *table) saveArrival(a arrival) {
	if len(a.from) == 0 {
		if _, found := t.store.Get(t.arrival); found {
			t.store.Delete(t.arrival)
		}
		return
	}
	var w codec.Writer
	w.Bytes(a.from)
	w.Fixed(uint64(a.matches))
	w.Fixed(uint64(a.bytes))
	w.Stamp(a.oldest)
	t.store.Put(t.arrival, w)
}

func (t *table) loadArrival() (arrival, error) {
	data, found := t.store.Get(t.arrival)
	if !found {
		return arrival{}, nil
	}
	r := codec.NewReader(bytes.Clone(data))
	a := arrival{from: r.Bytes(), matches: int(r.Fixed()), bytes: int(r.Fixed()), oldest: r.Stamp()}
	return a, r.Close()
}
