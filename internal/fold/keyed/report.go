package keyed

import (
	"slices"
	"strings"

	"github.com/google/uuid"

	"replicator/conflict"
	"replicator/internal/base/jsonout"
	"replicator/internal/event"
	"replicator/internal/fold/derived"
	"replicator/internal/storage/keyspace"
)

// report brings the queue of conflicts and the derived streams up to date after
// a change. before is the conflict that was open, if any.
func (t *Task) report(c Change, before *Conflict, r *conflict.Register, outcome conflict.Outcome) {
	at, key := c.Write.Place, string(c.Key)
	after := openConflictOf(t.stream, c.Key, r)
	closed := before != nil && (after == nil || after.ID != before.ID)
	if closed {
		t.store.Delete(conflictKey(keyspace.OpenConflicts, before.ID))
	}
	if after != nil {
		t.store.Put(conflictKey(keyspace.OpenConflicts, after.ID), t.key)
	}
	if closed {
		before.Winner, before.Reason, before.Author = &c.Write, conflict.ReasonResolution, c.Author
		if len(outcome.Losses) > 0 {
			before.Winner, before.Reason = &outcome.Losses[0].Winner, outcome.Losses[0].Reason
		}
		t.keepResolved(before)
	}
	for _, loss := range outcome.Losses {
		isNew := t.recordReport(loss.Loser, "lost", loss.Fields...)
		if !isNew {
			continue
		}
		resolved := before
		if !closed {
			writes := []conflict.Write{loss.Winner, loss.Loser}
			slices.SortFunc(writes, func(a, b conflict.Write) int { return a.Place.Compare(b.Place) })
			id := conflictID(t.step.at, t.stream, key, loss.Winner.ID.String(), loss.Loser.ID.String())
			resolved = &Conflict{ID: id, Stream: t.stream, Key: key, Writes: writes, Winner: &loss.Winner, Reason: loss.Reason}
			t.keepResolved(resolved)
		}
		t.emitLoss(c, resolved.ID, loss)
	}
	if !outcome.Open || after == nil {
		return
	}
	isNew := t.recordReport(c.Write, "opened")
	if isNew {
		e := derived.Event{
			ID:   derived.ID("opened", after.ID.String(), c.Write.ID.String(), at.Stamp.String(), at.Origin.Region),
			Type: "conflict.opened", Subject: key, Time: t.step.at, Home: r.OpenedAt().Origin.Region,
		}
		siblings := jsonout.Array(after.Writes, func(dst []byte, w conflict.Write) []byte { return append(dst, t.quote(&e, w)...) })
		e.Data = t.about(after.ID, key).Raw("events", siblings)
		t.emit(derived.Conflicts, e)
	}
}

func (t *Task) about(id uuid.UUID, key string) jsonout.Object {
	return jsonout.Object{}.Text("conflict", id.String()).Text("stream", t.stream).Text("key", key)
}

func (t *Task) emitLoss(c Change, id uuid.UUID, loss conflict.Loss) {
	loser := event.View(loss.Loser.Event)
	e := derived.Event{
		ID:   derived.ID("resolved", id.String(), loss.Loser.ID.String()),
		Type: "conflict.resolved", Subject: string(c.Key), Time: t.step.at,
		Home: loss.Loser.Place.Origin.Region, Cause: string(loser.ID()),
	}
	winnerText, loserText := t.quote(&e, loss.Winner), t.quote(&e, loss.Loser)
	e.Data = t.about(id, string(c.Key)).Text("reason", loss.Reason).Raw("winner", winnerText).Raw("loser", loserText)
	if len(loss.Fields) > 0 {
		e.Data = e.Data.Texts("fields", loss.Fields)
	}
	if c.Author != "" {
		e.Data = e.Data.Text("resolved_by", c.Author)
	}
	t.charge(len(loss.Loser.Event))
	t.emit(derived.Conflicts, e)

	// A write that an earlier pass judged is not compensated, since its first outcome may have been acted on.
	e.Type = t.rule.Compensate[string(loser.Type())]
	if e.Type == "" || t.step.at < t.reported {
		return
	}
	e.ID = derived.ID("compensation", t.stream, loser.Identity().String(), strings.Join(loss.Fields, "\x00"))
	isFirst := t.markCompensated(c, loss.Loser.ID, &loser, e.ID)
	if isFirst {
		t.emit(derived.Compensations, e)
	}
}

// quote returns what stands for a write's event in the report e. The step has counted a large one with its register.
func (t *Task) quote(e *derived.Event, w conflict.Write) []byte {
	if t.out.IsLarge(len(w.Event)) {
		return e.Refer(w.Place, func() []byte { return AppendDelivered(nil, w) })
	}
	return AppendDelivered(nil, w)
}

func (t *Task) emit(stream string, e derived.Event) {
	t.charge(len(e.Data))
	t.out.Emit(stream, e)
}

// AppendDelivered appends a write's event as a feed gives it.
func AppendDelivered(dst []byte, w conflict.Write) []byte {
	return event.AppendDelivered(dst, w.Event, w.Place)
}
