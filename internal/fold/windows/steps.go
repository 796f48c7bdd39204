package windows

import (
	"bytes"
	"encoding/binary"

	"replicator/internal/base/codec"
	"replicator/internal/event"
	"replicator/internal/fold/task"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// One event can fall in over a thousand windows, and a window can be large. So a batch that is
// too much work for one step leaves its other events in the store. The task is then due at
// once, and each Fire takes some more of them. Between two the fold can checkpoint, or pause.
const (
	stepWindows = 20_000
	stepBytes   = 8 << 20
	// recordBytes is what is counted for a record in the store, besides its key and value.
	recordBytes = 128
)

// spent is what the current Take or Fire has cost. It follows from the events alone, and not from what is cached.
type spent struct{ windows, bytes int }

func (s spent) full() bool { return s.windows >= stepWindows || s.bytes >= stepBytes }

// unfinished is what a full step has left undone of one event.
type unfinished struct {
	// nextSpan is how many of its windows the first waiting event has been added to.
	// lastMissed numbers, from 1, the last of those that refused it.
	nextSpan, lastMissed int
	// merging is set while the distinct values of a merged session move to another.
	merging *merging
}

// postpone keeps an event of the current batch for a later step.
func (t *Task) postpone(e *event.Event, at vclock.Place) {
	t.Store.Put(t.waitingKey(at.Seq), e.Raw)
	t.current.waiting = true
}

func (t *Task) waitingKey(seq uint64) []byte {
	key := t.sharedKey('b')
	key.Fixed(seq)
	return key
}

// takeWaiting takes one step's worth of the postponed events.
func (t *Task) takeWaiting() error {
	all, at := t.sharedKey('b'), t.current.at
	at.Seq = 0
	t.goOnMerging()
	for !t.takingIsFull() && t.current.waiting {
		var raw []byte
		t.Store.Scan(t.waitingKey(at.Seq+1), store.PrefixEnd(all), func(key, value []byte) bool {
			at.Seq, raw = binary.BigEndian.Uint64(key[len(all):]), bytes.Clone(value)
			return false
		})
		t.current.waiting = raw != nil
		if t.current.waiting {
			e, s := event.View(raw), &t.ahead[0]
			s.selected, s.rejected = s.read(&e, at)
			done := t.takeEvent(s, &e, at)
			if !done {
				at.Seq--
			}
		}
	}
	t.Store.DeleteRange(all, t.waitingKey(at.Seq+1))
	return t.endStep(false)
}

func (t *Task) dropWaiting() {
	t.current = currentBatch{}
	t.Store.DeleteRange(t.sharedKey('b'), store.PrefixEnd(t.sharedKey('b')))
}

// What a stored currentBatch begins with. Semantics 1 has only the first two.
const (
	noneWaiting = iota
	someWaiting
	waitingInDetail
)

func (c currentBatch) write(w *codec.Writer) {
	if !c.waiting {
		w.Uint(noneWaiting)
		return
	}
	form := uint64(someWaiting)
	if c.seal.expiresAt != 0 || c.unfinished != (unfinished{}) || c.isLate() {
		form = waitingInDetail
	}
	w.Uint(form)
	w.Place(c.at)
	c.seal.write(w)
	*w = task.AppendTime(*w, c.latest)
	w.Bool(c.late)
	w.Bool(c.stranded)
	if form == someWaiting {
		return
	}
	w.Place(c.anchor)
	w.Stamp(c.seal.expiresAt)
	w.Uint(uint64(c.nextSpan))
	w.Uint(uint64(c.lastMissed))
	w.Bool(c.merging != nil)
	if c.merging != nil {
		w.Bytes(c.merging.key)
		*w = task.AppendTime(task.AppendTime(*w, c.merging.set), c.merging.end)
	}
}

func readCurrentBatch(r *codec.Reader) currentBatch {
	form := r.Uint()
	if form == noneWaiting {
		return currentBatch{}
	}
	at := r.Place()
	c := currentBatch{position: position{at, at}, seal: readSeal(r), latest: task.ReadTime(r), late: r.Bool(), stranded: r.Bool(), waiting: true}
	if form == someWaiting {
		return c
	}
	c.anchor, c.seal.expiresAt, c.nextSpan, c.lastMissed = r.Place(), r.Stamp(), int(r.Uint()), int(r.Uint())
	isMerging := r.Bool()
	if isMerging {
		c.merging = &merging{key: bytes.Clone(r.Bytes()), set: task.ReadTime(r), end: task.ReadTime(r)}
	}
	return c
}
