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

// A batch that is too much work for one step leaves its other events in the store.
// The task is then due at once, and each Fire takes some more of them.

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
	for work := 0; work < stepWork && t.current.waiting; {
		var raw []byte
		t.Store.Scan(t.waitingKey(at.Seq+1), store.PrefixEnd(all), func(key, value []byte) bool {
			at.Seq, raw = binary.BigEndian.Uint64(key[len(all):]), bytes.Clone(value)
			return false
		})
		t.current.waiting = raw != nil
		if t.current.waiting {
			e, s := event.View(raw), &t.ahead[0]
			s.selected, s.rejected = s.read(&e, at)
			work += t.takeEvent(s, &e, at)
		}
	}
	t.Store.DeleteRange(all, t.waitingKey(at.Seq+1))
	return t.endStep(false)
}

func (t *Task) dropWaiting() {
	t.current = currentBatch{}
	t.Store.DeleteRange(t.sharedKey('b'), store.PrefixEnd(t.sharedKey('b')))
}

// What a stored currentBatch begins with.
const (
	noneWaiting = iota
	someWaiting
	waitingWithExpiry
)

func (c currentBatch) write(w *codec.Writer) {
	switch {
	case !c.waiting:
		w.Uint(noneWaiting)
	case c.seal.expiresAt == 0:
		w.Uint(someWaiting)
	default:
		w.Uint(waitingWithExpiry)
	}
	if c.waiting {
		w.Place(c.at)
		c.seal.write(w)
		*w = task.AppendTime(*w, c.latest)
		w.Bool(c.late)
		w.Bool(c.stranded)
	}
}

func readCurrentBatch(r *codec.Reader) currentBatch {
	form := r.Uint()
	if form == noneWaiting {
		return currentBatch{}
	}
	c := currentBatch{at: r.Place(), seal: readSeal(r), latest: task.ReadTime(r), late: r.Bool(), stranded: r.Bool(), waiting: true}
	if form == waitingWithExpiry {
		c.seal.expiresAt = c.at.Stamp
	}
	return c
}
