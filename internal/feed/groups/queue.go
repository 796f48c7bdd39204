package groups

import (
	"container/heap"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"replicator/internal/journal/consumers"
	"replicator/vclock"
)

type state uint8

const (
	// blocked waits behind an earlier event of its subject.
	blocked state = iota
	ready
	leased
	delayed
	// dying has used up its deliveries, and waits for its dead letter to be stored.
	dying
	// closing has ended, and still holds up its subject until that is recorded.
	closing
	closed
)

// entry is an event that has been read and has not ended.
type entry struct {
	consumers.Exception
	stamp vclock.Stamp
	// number gives its turn: the order of reading, unless it has been postponed.
	number int64
	// subject is a hash, so that an entry's size is fixed. Two subjects that share one only wait for each other.
	subject uint64
	// next is the next entry of its subject.
	next *entry
	// event is as it is delivered, or nil if it must be read again. size is about its length.
	event []byte
	size  int

	state   state
	receipt uint64
	// reason says why its last delivery failed.
	reason string
	// alone is set once it may be what kills its workers.
	alone bool
	// dropped is set for a blocked one that ends when its turn comes.
	dropped bool
	// recorded is set once a record has named it, and dirty while the next must.
	recorded, dirty bool

	// key and index belong to the heap that it is in.
	key   int64
	index int
}

const noSubject = 0

func hashOf(subject []byte) uint64 {
	if len(subject) == 0 {
		return noSubject
	}
	return xxhash.Sum64(subject) | 1
}

// queue says which of a group's entries may go out.
type queue struct {
	// entries is in the order of reading. It has closed ones too, until they are half of it.
	entries []*entry
	open    int
	numbers int64
	// last has the latest entry of each subject that has any.
	last map[uint64]*entry
	// ready is by number, and timers, which has the leased and the delayed, by time.
	ready, timers entryHeap
	// leases is by receipt.
	leases map[uint64]*entry
	dying  []*entry
}

func newQueue() queue { return queue{last: map[uint64]*entry{}, leases: map[uint64]*entry{}} }

// add makes an entry. It takes no turn until it is lined up.
func (q *queue) add(x consumers.Exception) *entry {
	q.numbers++
	q.open++
	e := &entry{Exception: x, number: q.numbers}
	q.entries = append(q.entries, e)
	return e
}

// lineUp puts an entry behind the others of its subject.
func (g *group) lineUp(e *entry) {
	before := g.last[e.subject]
	if e.subject != noSubject {
		g.last[e.subject] = e
	}
	if before != nil {
		before.next = e
	} else {
		g.offer(e, 0)
	}
}

// offer lets the first entry of a subject go out after a delay, unless it has used up its deliveries.
func (g *group) offer(e *entry, delay time.Duration) {
	switch {
	case e.Failures >= g.MaxDeliveries:
		e.state, g.dying = dying, append(g.dying, e)
		g.m.wake.Fire()
	case delay > 0:
		e.state = delayed
		g.timers.add(e, int64(g.m.opts.Clock.Elapsed()+delay))
	default:
		e.state = ready
		g.ready.add(e, e.number)
	}
}

// finish ends an entry that is in no heap. The next of its subject waits for the record.
func (g *group) finish(e *entry) {
	e.state = closing
	g.endLease(e)
	g.uncache(e)
	g.touch(e)
}

// drop ends an entry that will not be delivered. One that is leased is left to its worker.
func (g *group) drop(e *entry) (dropped bool) {
	switch {
	case e.state == blocked && !e.dropped:
		e.dropped = true
		g.uncache(e)
		return true
	case e.state == ready:
		g.ready.remove(e)
	case e.state == delayed:
		g.timers.remove(e)
	default:
		return false
	}
	g.finish(e)
	return true
}

// release forgets an entry whose end is recorded, and gives the next of its subject its turn.
func (g *group) release(e *entry) {
	subject, next := e.subject, g.forget(e)
	for next != nil && next.dropped {
		g.touch(next)
		next = g.forget(next)
	}
	if next != nil {
		g.offer(next, 0)
	} else {
		delete(g.last, subject)
	}
}

// forget closes an entry, and returns the next of its subject.
func (q *queue) forget(e *entry) (next *entry) {
	next, e.next, e.state = e.next, nil, closed
	q.open--
	return next
}

// compact takes the closed entries out, once they are half of all.
func (q *queue) compact() {
	if q.open < len(q.entries)/2 {
		q.entries = slices.DeleteFunc(q.entries, func(e *entry) bool { return e.state == closed })
	}
}

// entryHeap has the entry with the least key first.
type entryHeap []*entry

func (h *entryHeap) add(e *entry, key int64) {
	e.key = key
	heap.Push(h, e)
}

func (h *entryHeap) remove(e *entry) { heap.Remove(h, e.index) }

func (h *entryHeap) Len() int           { return len(*h) }
func (h *entryHeap) Less(i, j int) bool { return (*h)[i].key < (*h)[j].key }

func (h *entryHeap) Swap(i, j int) {
	all := *h
	all[i], all[j] = all[j], all[i]
	all[i].index, all[j].index = i, j
}

func (h *entryHeap) Push(item any) {
	e := item.(*entry)
	e.index, *h = len(*h), append(*h, e)
}

func (h *entryHeap) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return e
}
