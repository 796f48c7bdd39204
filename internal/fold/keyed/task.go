// Package keyed keeps the settled state of keyed streams: one register for each
// key, a record of every write that lost, and the queue of open conflicts.
package keyed

import (
	"bytes"
	"errors"
	"strconv"

	"replicator/conflict"
	"replicator/internal/base/codec"
	"replicator/internal/base/reason"
	"replicator/internal/event"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/task"
	"replicator/internal/journal/batch"
	"replicator/internal/rules"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// forgetAtOnce bounds the deletions that one Tidy forgets.
const forgetAtOnce = 100_000

// RuleName returns the name under which a keyed stream is computed and reported.
func RuleName(stream string) string { return "streams." + stream }

// Task computes one keyed stream. Between steps the store has all of its state, so a changed policy needs only a new Task.
type Task struct {
	task.Untimed
	stream string
	rule   rules.Stream
	store  *store.Store
	out    *derived.Streams
	late   *task.LateChanges
	// reported is the stamp up to which writes had been judged when the stream last stopped being keyed.
	reported vclock.Stamp

	step  step
	cache cache
	// failure is why the step could not be read.
	failure error
	// marks has the compensations that have not expired.
	marks aging

	prefix, key, value []byte
}

// NewTask returns the task of a stream whose rule has a conflict policy.
func NewTask(stream string, rule rules.Stream, env task.Env) *Task {
	state := env.Store
	t := &Task{stream: stream, rule: rule, store: state, out: env.Out, late: env.Late, prefix: keyspace.Registers.Named(stream)}
	t.marks = aging{state, keyspace.Compensations.Named(stream)}
	t.step, t.failure = loadStep(state, stream)
	if data, found := state.Get(keyspace.Reported.Named(stream)); found {
		t.reported = codec.NewReader(data).Stamp()
	}
	return t
}

// Reads implements task.Task.
func (t *Task) Reads() []string { return []string{t.stream, DecisionTopic(t.stream)} }

// Take implements task.Task.
func (t *Task) Take(in *task.Input) error {
	if t.failure != nil {
		return t.failure
	}
	before := t.step.work
	t.step.at, t.step.horizon = in.LogTime, in.Horizon
	take := t.takeEvents
	if in.Batch.Kind == batch.Control {
		take = t.takeDecision
	}
	err := take(in)
	t.writeBack()
	if t.step.work != before {
		t.saveStep()
	}
	return err
}

func (t *Task) takeDecision(in *task.Input) error {
	c, err := DecisionChange(in.Batch)
	if err != nil {
		return err
	}
	t.keepMarksOf(c)
	return t.apply(c)
}

func (t *Task) takeEvents(in *task.Input) error {
	clock := in.Batch.Clock()
	var last map[string]int
	for i := range in.Changes {
		c := EventChange(&in.Changes[i].Event, in.Batch, i, clock, in.Changes[i].Op == task.Repeated)
		if t.step.full() {
			t.postpone(c)
			continue
		}
		if err := t.apply(c); err != nil {
			return err
		}
		if t.cache.bytes <= cacheBytes {
			continue
		}
		if last == nil {
			last = lastWrites(in.Changes)
		}
		if last[string(c.Key)] == i {
			t.evict(c.Key)
		}
	}
	return nil
}

func (t *Task) reject(c Change, why *reason.Reason) {
	isNew := t.recordReport(c.Write, "rejected", why.Key())
	if isNew {
		t.out.Reject(derived.Rejected, RuleName(t.stream), t.stream, event.View(c.Write.Event), c.Write.Place, why)
	}
}

// refuse reports a write that would take its key past a limit. The fold makes no other mistake that a register refuses.
func (t *Task) refuse(c Change, refusal error) error {
	past, ok := errors.AsType[*conflict.LimitError](refusal)
	if !ok {
		return refusal
	}
	size, limit := strconv.Itoa(past.Size), strconv.Itoa(past.Limit)
	switch past.Of {
	case conflict.FieldCount:
		t.reject(c, reason.TooManyFields.With("fields", size, "limit", limit))
	case conflict.MergedSize:
		t.reject(c, reason.FieldsTooLarge.With("bytes", size, "limit", limit))
	case conflict.SiblingCount:
		t.reject(c, reason.TooManySiblings.With("limit", limit))
	}
	return nil
}

func (t *Task) apply(c Change) error {
	if c.Key == nil {
		if !c.Twin {
			t.reject(c, reason.NoKey.With())
		}
		return nil
	}
	t.key = append(append(t.key[:0], t.prefix...), c.Key...)
	s, kept, err := t.open(&c)
	if err != nil {
		return err
	}
	before := openConflictOf(t.stream, c.Key, &s.Register)
	last := lastApplied(&s.Register)
	outcome, changed := c.Apply(&s.Register, t.rule.Conflicts, t.step.horizon, t.out.Semantics)
	if changed && !c.Twin && c.Write.Place.Stamp < t.step.at {
		t.late.Key(c.Write.Place.Origin, last)
	}
	switch {
	case kept != nil:
		t.cache.update(kept, s, changed)
	case changed:
		t.save(t.key, &s)
	}
	if outcome.Refused != nil {
		return t.refuse(c, outcome.Refused)
	}
	if at, deleted := s.Tombstone(); deleted && changed {
		t.store.Put(append(t.deletionKey(at.Stamp), c.Key...), nil)
	}
	if changed && before != nil || outcome.Open || len(outcome.Losses) > 0 {
		t.report(c, before, &s.Register, outcome)
	}
	return nil
}

func (t *Task) deletionKey(stamp vclock.Stamp) []byte {
	key := keyspace.Deletions.Named(t.stream)
	key.Stamp(stamp)
	return key
}

// Tidy forgets the deletions below the horizon that no write can still be concurrent with.
func (t *Task) Tidy(horizon vclock.Stamp, covered vclock.Clock) (err error) {
	t.cache = cache{}
	t.forgetMarks(horizon, covered)
	t.forgetReports(horizon)
	from := t.deletionKey(0)
	var forgotten [][]byte
	var last []byte
	looked := 0
	t.store.Scan(from, t.deletionKey(horizon), func(queued, _ []byte) bool {
		key := append(bytes.Clone(t.prefix), queued[len(from):]...)
		var r conflict.Register
		r, err = loadBare(t.store, key)
		if at, deleted := r.Tombstone(); deleted && at.Stamp < horizon {
			if !covered.Has(at.Dot) {
				return false
			}
			forgotten = append(forgotten, key)
		}
		last = append(last[:0], queued...)
		looked++
		return err == nil && looked < forgetAtOnce
	})
	for _, key := range forgotten {
		t.store.Delete(key)
	}
	if last != nil {
		t.store.DeleteRange(from, append(last, 0))
	}
	return err
}

// Drop implements task.Task. It remembers how far writes have been judged,
// so that keying the stream again compensates nobody twice.
func (t *Task) Drop(now vclock.Stamp) error {
	var open [][]byte
	all := keyspace.OpenConflicts.Key()
	t.store.Scan(all, store.PrefixEnd(all), func(key, register []byte) bool {
		if bytes.HasPrefix(register, t.prefix) {
			open = append(open, bytes.Clone(key))
		}
		return true
	})
	for _, key := range open {
		t.store.Delete(key)
	}
	for _, prefix := range [][]byte{t.prefix, keyspace.Deletions.Named(t.stream), keyspace.KeyedParts.Named(t.stream)} {
		t.store.DeleteRange(prefix, store.PrefixEnd(prefix))
	}
	var reported codec.Writer
	reported.Stamp(max(now, t.reported))
	t.store.Put(keyspace.Reported.Named(t.stream), reported)
	return t.store.Err()
}
