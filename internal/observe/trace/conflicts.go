package trace

import (
	"context"
	"slices"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"replicator/conflict"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/keyed"
)

func (t *trace) conflicts(ctx context.Context) error {
	if t.event.Subject() == nil || event.IsReserved(t.q.Stream) {
		return nil
	}
	if t.progress.Rules.Streams[t.q.Stream].Conflicts != nil && !t.out.Settled {
		t.note("Its conflicts are known once it has settled.")
	}
	if _, err := t.mentions(ctx, derived.Conflicts, t.readConflict); err != nil || len(t.out.Conflicts) == 0 {
		return err
	}
	if _, err := t.mentions(ctx, derived.Compensations, func(link wire.TraceLink, data gjson.Result) {
		if c := t.conflict(data.Get("conflict").Str); c != nil && t.is(data.Get("loser")) {
			c.Compensation = &link
			t.addEffect(link)
		}
	}); err != nil {
		return err
	}
	return t.Fold.View(func(v fold.View) error {
		for i := range t.out.Conflicts {
			id, err := uuid.Parse(t.out.Conflicts[i].ID)
			if err != nil {
				return err
			}
			now, err := keyed.FindConflict(v.State, id)
			if err != nil {
				return err
			}
			t.update(&t.out.Conflicts[i], now)
		}
		return nil
	})
}

func (t *trace) conflict(id string) *wire.TraceConflict {
	if i := slices.IndexFunc(t.out.Conflicts, func(c wire.TraceConflict) bool { return c.ID == id }); i >= 0 {
		return &t.out.Conflicts[i]
	}
	return nil
}

// readConflict takes one event of sys.conflicts.
func (t *trace) readConflict(link wire.TraceLink, data gjson.Result) {
	winner, loser := data.Get("winner"), data.Get("loser")
	writes := append(data.Get("events").Array(), winner, loser)
	if data.Get("stream").Str != t.q.Stream || !slices.ContainsFunc(writes, t.is) {
		return
	}
	t.addEffect(link)
	c := t.conflict(data.Get("conflict").Str)
	if c == nil && len(t.out.Conflicts) == maxListed {
		t.note("Only the first %d conflicts are listed.", maxListed)
		return
	} else if c == nil {
		t.out.Conflicts = append(t.out.Conflicts, wire.TraceConflict{ID: data.Get("conflict").Str, Key: data.Get("key").Str, Outcome: wire.TraceOpen, Others: []wire.TraceLink{}})
		c = &t.out.Conflicts[len(t.out.Conflicts)-1]
	}
	if t.is(loser) {
		c.Outcome, c.Reason = wire.TraceLost, data.Get("reason").Str
	} else if t.is(winner) {
		c.Outcome, c.Reason = wire.TraceWon, data.Get("reason").Str
	}
	for _, w := range writes {
		if w.Exists() && !t.is(w) && !t.sameIdentity([]byte(w.Raw)) {
			t.list(&c.Others, "writes", linkTo(t.q.Stream, []byte(w.Raw)))
		}
	}
}

// sameIdentity also knows the copy that a person's choice makes of a write.
func (t *trace) sameIdentity(raw []byte) bool {
	return event.View(raw).Identity() == t.event.Identity()
}

// update says what became of a write that the stream has shown only in an open conflict: it has no
// event for a write that was chosen, or that was replaced by one which knew of it.
func (t *trace) update(c *wire.TraceConflict, now *keyed.Conflict) {
	switch {
	case c.Outcome != wire.TraceOpen:
	case now == nil:
		c.Outcome, c.Reason = wire.TraceUnknown, "the conflict is no longer kept"
	case now.Winner != nil && t.sameIdentity(now.Winner.Event):
		c.Outcome, c.Reason = wire.TraceWon, now.Reason
	case now.Winner != nil:
		c.Outcome, c.Reason = wire.TraceLost, now.Reason
	case !slices.ContainsFunc(now.Writes, func(w conflict.Write) bool { return t.sameIdentity(w.Event) }):
		c.Outcome, c.Reason = wire.TraceLost, "a later write took its place in the open conflict"
	}
}
