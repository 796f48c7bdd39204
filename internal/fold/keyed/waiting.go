package keyed

import (
	"bytes"
	"cmp"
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
// due at once, and each Fire takes some more. It takes them key by key, so that it reads each large register
// once, however the batch goes round them. Only the order of the reports on different keys shows that.
const (
	stepWork = 4 << 20
	// workPerWrite is the cost of judging a write against one that is in force.
	workPerWrite = 32
	// waitingAtOnce is how many bytes of postponed writes are read together, since the store cannot be written during a scan.
	waitingAtOnce = 64 << 10
)

// step is how far the task has come with its last batch.
type step struct {
	// at is the batch's log time, and horizon the horizon as it stood there.
	at, horizon vclock.Stamp
	// work is that since the last Fire began.
	work int
	// first is the first write that was postponed, or zero if none waits. The rest is from its Change.
	first             vclock.Place
	firstStamp        vclock.Stamp
	clock, firstClock vclock.Clock
}

func (s *step) full() bool    { return s.work >= stepWork }
func (s *step) waiting() bool { return s.first.Seq > 0 }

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
		w.Place(t.step.first)
		w.Stamp(t.step.firstStamp)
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
		s.first, s.firstStamp, s.clock, s.firstClock = r.Place(), r.Stamp(), r.Clock(), r.Clock()
	}
	if err := r.Close(); err != nil {
		return step{}, fmt.Errorf("read how far %s has come: %w", RuleName(stream), err)
	}
	return s, nil
}

// waitingKey sorts the postponed writes by key and number. No subject is empty, or holds a zero byte.
func waitingKey(stream, key string, seq uint64) []byte {
	w := append(append(partKey(stream, partWaiting), key...), 0)
	w.Fixed(seq)
	return w
}

// placeOf returns the place of the postponed write that has a key in the store.
func (s *step) placeOf(waitingKey []byte) vclock.Place {
	at := s.first
	at.Seq = binary.BigEndian.Uint64(waitingKey[len(waitingKey)-8:])
	return at
}

// postpone keeps a write of the current batch for a later step.
func (t *Task) postpone(c Change) {
	if !t.step.waiting() {
		t.step.first, t.step.firstStamp, t.step.clock, t.step.firstClock = c.Write.Place, c.firstStamp, c.Clock, c.firstClock
	}
	w := codec.Writer(t.value[:0])
	w.Bool(c.Twin)
	w.Len(len(c.copies))
	for _, at := range c.copies {
		w.Dot(at)
	}
	w.Raw(c.Write.Event)
	t.store.Put(waitingKey(t.stream, string(c.Key), c.Write.Place.Seq), w)
	t.value = w
}

// nextWaiting returns some of the postponed writes, from a key in the store on.
func (t *Task) nextWaiting(from []byte) (changes []Change, err error) {
	size := 0
	t.store.Scan(from, store.PrefixEnd(partKey(t.stream, partWaiting)), func(key, value []byte) bool {
		r := codec.NewReader(bytes.Clone(value))
		c := Change{Twin: r.Bool(), Clock: t.step.clock, firstStamp: t.step.firstStamp, firstClock: t.step.firstClock}
		for range r.Len() {
			c.copies = append(c.copies, r.Dot())
		}
		e := event.View(r.Rest())
		c.Key, c.Write = e.Subject(), conflict.Write{Place: t.step.placeOf(key), ID: e.Identity(), Event: e.Raw}
		c.claims = isClaim(&e)
		changes, size, err = append(changes, c), size+len(value), r.Close()
		return err == nil && size < waitingAtOnce
	})
	return changes, cmp.Or(err, t.store.Err())
}

// Due implements task.Task.
func (t *Task) Due() (vclock.Stamp, bool) { return t.step.at, t.step.full() }

// Fire implements task.Task. It takes one step's worth of the postponed writes.
func (t *Task) Fire(vclock.Stamp) error {
	t.step.work = 0
	all := partKey(t.stream, partWaiting)
	from := []byte(all)
	for t.step.waiting() && !t.step.full() {
		changes, err := t.nextWaiting(from)
		if err != nil {
			return err
		}
		if len(changes) == 0 {
			t.step.first = vclock.Place{}
		}
		for i := 0; i < len(changes) && !t.step.full(); i++ {
			c := changes[i]
			if err := t.apply(c); err != nil {
				return err
			}
			from = waitingKey(t.stream, string(c.Key), c.Write.Place.Seq+1)
		}
	}
	if len(from) > len(all) {
		t.store.DeleteRange(all, from)
	}
	t.writeBack()
	t.saveStep()
	return nil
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
	state.Scan(waitingKey(stream, key, 0), waitingKey(stream, key, math.MaxUint64), func(k, value []byte) bool {
		writes = append(writes, Waiting{s.placeOf(k), codec.NewReader(value).Bool()})
		return true
	})
	return writes, state.Err()
}

// NextPostponedKey returns the first key from the given one on that has waiting writes.
func NextPostponedKey(state *store.Store, stream, from string) (key string, found bool) {
	all := partKey(stream, partWaiting)
	// The writes that have no key come first.
	state.Scan(append(bytes.Clone(all), max(from, "\x01")...), store.PrefixEnd(all), func(k, _ []byte) bool {
		key, found = string(k[len(all):len(k)-9]), true
		return false
	})
	return key, found
}
