package keyed

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"replicator/conflict"
	"replicator/internal/base/codec"
	"replicator/internal/event"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// Work is what writes cost beyond their own size, in bytes: the large registers that they meet, and the
// reports that they cause. It adds up over batches, since a slice of history is many batches in one step.
// When there is enough for a step, the rest of the batch is left in the store. The task is then
// due at once, and each Fire takes some more.
const (
	stepWork = 4 << 20
	// workPerWrite is the cost of judging a write against one that is in force.
	workPerWrite = 32
)

// step is how far the task has come with its last batch.
type step struct {
	// at is the batch's log time, and horizon the horizon as it stood there.
	at, horizon vclock.Stamp
	// work is that since the last Fire began.
	work int
	// next is the first postponed write, or zero if there is none. The clocks are those of its Change.
	next              vclock.Place
	clock, firstClock vclock.Clock
}

func (s *step) full() bool    { return s.work >= stepWork }
func (s *step) waiting() bool { return s.next.Seq > 0 }

func (t *Task) charge(work int) {
	if t.bounded() {
		t.step.work += work
	}
}

func (t *Task) saveStep() {
	var w codec.Writer
	w.Stamp(t.step.at)
	w.Stamp(t.step.horizon)
	w.Len(t.step.work)
	if t.step.waiting() {
		w.Place(t.step.next)
		w.Clock(t.step.clock)
		w.Clock(t.step.firstClock)
	}
	t.store.Put(partKey(t.stream, partStep), w)
}

func loadStep(state *store.Store, stream string) (s step, err error) {
	data, found := state.Get(partKey(stream, partStep))
	if !found {
		return s, state.Err()
	}
	r := codec.NewReader(data)
	s.at, s.horizon, s.work = r.Stamp(), r.Stamp(), int(r.Uint())
	if r.More() {
		s.next, s.clock, s.firstClock = r.Place(), r.Clock(), r.Clock()
	}
	if err := r.Close(); err != nil {
		return step{}, fmt.Errorf("read how far %s has come: %w", RuleName(stream), err)
	}
	return s, nil
}

func waitingKey(stream string, seq uint64) []byte {
	key := partKey(stream, partWaiting)
	key.Fixed(seq)
	return key
}

// byKey names a postponed write for readers. No subject holds a zero byte.
func byKey(stream, key string, seq uint64) []byte {
	w := append(append(partKey(stream, partByKey), key...), 0)
	w.Fixed(seq)
	return w
}

// postpone keeps a write of the current batch for a later step.
func (t *Task) postpone(c Change) {
	if !t.step.waiting() {
		t.step.next, t.step.clock, t.step.firstClock = c.Write.Place, c.Clock, c.firstClock
	}
	w := codec.Writer(t.value[:0])
	w.Bool(c.Twin)
	if c.Key != nil {
		t.store.Put(byKey(t.stream, string(c.Key), c.Write.Place.Seq), w)
	}
	w.Len(len(c.copies))
	for _, at := range c.copies {
		w.Dot(at)
	}
	w.Raw(c.Write.Event)
	t.store.Put(waitingKey(t.stream, c.Write.Place.Seq), w)
	t.value = w
}

// nextWaiting takes the first postponed write. It reports false if there is none left.
func (t *Task) nextWaiting() (c Change, found bool, err error) {
	data, found := t.store.Get(waitingKey(t.stream, t.step.next.Seq))
	if !found {
		return c, false, t.store.Err()
	}
	r := codec.NewReader(data)
	c = Change{Twin: r.Bool(), Clock: t.step.clock, firstClock: t.step.firstClock}
	for range r.Len() {
		c.copies = append(c.copies, r.Dot())
	}
	e := event.View(r.Rest())
	c.Key, c.Write = e.Subject(), conflict.Write{Place: t.step.next, ID: e.Identity(), Event: e.Raw}
	t.step.next.Seq++
	return c, true, r.Close()
}

// Due implements task.Task.
func (t *Task) Due() (vclock.Stamp, bool) { return t.step.at, t.step.full() }

// Fire implements task.Task. It takes one step's worth of the postponed writes.
func (t *Task) Fire(vclock.Stamp) error {
	t.step.work = 0
	for t.step.waiting() && !t.step.full() {
		c, found, err := t.nextWaiting()
		if found && err == nil {
			err = t.apply(c)
		}
		if err != nil {
			return err
		}
		if !found {
			t.dropWaiting()
		}
	}
	t.writeBack()
	t.saveStep()
	return nil
}

func (t *Task) dropWaiting() {
	t.step.next = vclock.Place{}
	for _, part := range []byte{partWaiting, partByKey} {
		all := partKey(t.stream, part)
		t.store.DeleteRange(all, store.PrefixEnd(all))
	}
}

// Waiting is a write that has settled, and that the fold has yet to apply.
type Waiting struct {
	Place vclock.Place
	Twin  bool
}

// Postponed returns the waiting writes of a key, in order. They are all of one batch.
func Postponed(state *store.Store, stream, key string) (writes []Waiting, err error) {
	s, err := loadStep(state, stream)
	if !s.waiting() {
		return nil, err
	}
	state.Scan(byKey(stream, key, s.next.Seq), byKey(stream, key, math.MaxUint64), func(k, twin []byte) bool {
		s.next.Seq = binary.BigEndian.Uint64(k[len(k)-8:])
		writes = append(writes, Waiting{s.next, codec.NewReader(twin).Bool()})
		return true
	})
	return writes, state.Err()
}

// NextPostponedKey returns the first key from the given one on that may have waiting writes.
func NextPostponedKey(state *store.Store, stream, from string) (key string, found bool) {
	all := partKey(stream, partByKey)
	state.Scan(append(bytes.Clone(all), from...), store.PrefixEnd(all), func(k, _ []byte) bool {
		key, found = string(k[len(all):len(k)-9]), true
		return false
	})
	return key, found
}
