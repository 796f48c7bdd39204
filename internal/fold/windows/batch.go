package windows

import (
	"bytes"
	"encoding/binary"

	"replicator/internal/base/codec"
	"replicator/internal/event"
	"replicator/internal/fold/task"
	"replicator/internal/storage/store"
	"replicator/vclock"
	"replicator/windowing"
)

// stepWork is about how many windows one step of the fold changes. One event can
// fall in over a thousand, so the rest of a batch waits in the store, and the fold
// can checkpoint between the steps.
const stepWork = 20_000

// current is the batch that the task is taking. All its events meet one watermark.
type current struct {
	at   vclock.Place
	seal seal
	// latest is the latest event time so far, and late is set once an event has been too late.
	latest windowing.Time
	late   bool
	// stranded events meet no seal, and say nothing of where their publisher stands in event time.
	stranded bool
	// waiting is set while some of its events are in the store.
	waiting bool
}

// Take implements compute.Task.
func (t *Task) Take(in *task.Input) error {
	b := in.Batch
	t.current = current{at: b.Place(0), seal: t.sealFor(b.Place(0), t.watermark.Advance(b.Stamp)), latest: windowing.Earliest}
	if b.Stranded != nil {
		t.current.stranded, t.current.seal.lateness = true, windowing.Unlimited
	}
	work := 0
	for i := range in.Events {
		if i%readAhead == 0 && work < stepWork {
			t.readFrom(in, i)
		}
		switch at := b.Place(i); {
		case in.Dropped.Has(i):
		case work < stepWork:
			work += t.takeEvent(&t.ahead[i%readAhead], &in.Events[i], at)
		default:
			t.Store.Put(t.waitingKey(at.Seq), in.Events[i].Raw)
			t.current.waiting = true
		}
	}
	return t.endStep(!t.current.waiting)
}

// readFrom fills t.ahead, from the given event of a batch on.
func (t *Task) readFrom(in *task.Input, first int) {
	ahead := t.ahead[:min(readAhead, len(in.Events)-first)]
	for i := range ahead {
		s := &ahead[i]
		s.selected, s.err = s.read(&in.Events[first+i], in.Batch.Place(first+i))
	}
	t.table.warm(ahead)
}

func (t *Task) waitingKey(seq uint64) []byte {
	key := t.sharedKey('b')
	key.Fixed(seq)
	return key
}

// takeWaiting goes on with the current batch.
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
			s.selected, s.err = s.read(&e, at)
			work += t.takeEvent(s, &e, at)
		}
	}
	t.Store.DeleteRange(all, t.waitingKey(at.Seq+1))
	return t.endStep(false)
}

// endStep leaves the windows of a batch that took several steps to their timers,
// so that each is still revised only once.
func (t *Task) endStep(whole bool) error {
	c := &t.current
	t.settleTouched(c.at.Stamp, t.watermark.At(c.at.Stamp), whole && t.phase == live)
	if !c.waiting {
		t.keepSeal(c)
	}
	if !c.waiting && !c.stranded {
		t.watermark.Contribute(c.at.Origin.Region, c.latest)
	}
	return t.table.failure()
}

func (t *Task) dropWaiting() {
	t.current = current{}
	t.Store.DeleteRange(t.sharedKey('b'), store.PrefixEnd(t.sharedKey('b')))
}

func (c current) write(w *codec.Writer) {
	w.Bool(c.waiting)
	if c.waiting {
		w.Place(c.at)
		c.seal.write(w)
		*w = c.latest.Append(*w)
		w.Bool(c.late)
		w.Bool(c.stranded)
	}
}

func readCurrent(r *codec.Reader) current {
	if !r.Bool() {
		return current{}
	}
	return current{at: r.Place(), seal: readSeal(r), latest: readTime(r), late: r.Bool(), stranded: r.Bool(), waiting: true}
}
