package keyed

import (
	"github.com/google/uuid"

	"replicator/internal/base/codec"
	"replicator/internal/event"
	"replicator/internal/storage/keyspace"
	"replicator/vclock"
)

// An event has one compensation. A published write loses once, and a later one with its identity
// is a new event, or the fold would have dropped it. So only a decision, which writes a copy of
// the event that it chooses, can make an event lose again. Each compensation leaves a mark that
// lasts while a decision may still cross it: until it is below the horizon and every member knows
// of the loss. The mark of an event that a person has chosen is kept for good, as the copy may be.

// decidedType is the type of the event that a decision with new data writes.
const decidedType = "conflict.decided"

// markCompensated notes the compensation id of an event that lost to c, and returns false if it has had it.
func (t *Task) markCompensated(c Change, write uuid.UUID, e *event.Event, id uuid.UUID) bool {
	identity := e.Identity()
	if isDecision := write != identity || string(e.Type()) == decidedType; isDecision || !t.bounded() {
		return t.markForGood(id)
	}
	var lostAt codec.Writer
	lostAt.Dot(c.Write.Place.Dot)
	t.marks.put(append(identity[:], id[:]...), t.step.at, lostAt)
	return true
}

func (t *Task) markForGood(id uuid.UUID) (isNew bool) {
	key := append(keyspace.Compensated.Key(), id[:]...)
	if _, done := t.store.Get(key); done {
		return false
	}
	t.store.Put(key, nil)
	return true
}

// keepMarksOf keeps for good the marks of the event that a decision writes.
func (t *Task) keepMarksOf(decision Change) {
	identity := event.View(decision.Write.Event).Identity()
	var ids []uuid.UUID
	t.marks.scan(identity[:], func(id []byte, at vclock.Stamp, lostAt []byte) {
		if at >= t.step.horizon || !decision.Clock.Has(codec.NewReader(lostAt).Dot()) {
			ids = append(ids, uuid.UUID(id))
		}
	})
	for _, id := range ids {
		t.markForGood(id)
	}
}

func (t *Task) forgetMarks(horizon vclock.Stamp, covered vclock.Clock) {
	t.marks.forget(horizon, func(lostAt []byte) bool { return covered.Has(codec.NewReader(lostAt).Dot()) })
}
