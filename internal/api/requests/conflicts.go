package requests

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
	"replicator/internal/fold"
	"replicator/internal/fold/keyed"
)

// ConflictList asks for one page of conflicts: the open ones unless State says
// otherwise, and of all streams unless Stream names one.
type ConflictList struct {
	State, Stream, Page string
	Limit               int
	After               await.After
}

// conflictsAtOnce bounds the conflicts that a reader looks at while the fold waits for it.
const conflictsAtOnce = 256

// Conflicts returns one page of the conflicts that have settled, in the streams that the caller sees.
func (h *Handler) Conflicts(ctx context.Context, q ConflictList) (wire.Conflicts, error) {
	page := wire.Conflicts{Conflicts: []wire.Conflict{}}
	from, err := uuid.Parse(cmp.Or(q.Page, uuid.Nil.String()))
	if err != nil {
		return page, errPage
	}
	state := cmp.Or(q.State, wire.ConflictOpen)
	if state != wire.ConflictOpen && state != wire.ConflictResolved {
		return page, problem.New(problem.Invalid, "`state` must be open or resolved")
	}
	if err := cmp.Or(feed.CheckLimit(q.Limit), feed.CheckName("stream", cmp.Or(q.Stream, "any")), h.Waiter.AwaitCursor(ctx, q.After, true)); err != nil {
		return page, err
	}
	sees := h.visibilityOf(ctx)
	var open []*keyed.Conflict
	for size, more := 0, true; more && err == nil; err = cmp.Or(err, ctx.Err()) {
		looked := 0
		more = false
		err = h.Fold.View(func(v fold.View) error {
			var failure error
			err := keyed.ScanConflicts(v.State, state == wire.ConflictOpen, from, func(c *keyed.Conflict) bool {
				looked++
				switch {
				case looked > conflictsAtOnce:
					from, more = c.ID, true
					return false
				case q.Stream != "" && c.Stream != q.Stream, !sees(c.Stream):
					return true
				case len(page.Conflicts) == cmp.Or(q.Limit, feed.DefaultLimit) || size >= feed.MaxPageBytes:
					page.Next = c.ID.String()
					return false
				}
				failure = c.Load(v.State)
				if failure != nil {
					return false
				}
				described := describeConflict(c)
				page.Conflicts, size = append(page.Conflicts, described), size+sizeOf(described.Events)+len(described.Winner)
				if c.Winner == nil {
					open = append(open, c)
				}
				return true
			})
			return cmp.Or(err, failure)
		})
	}
	if err == nil {
		err = h.describeStandings(open, page.Conflicts)
	}
	return page, h.StopIfDamaged(err)
}

// Conflict returns one conflict, and what has become of its key.
func (h *Handler) Conflict(ctx context.Context, id string, after await.After) (wire.Conflict, error) {
	c, err := h.findConflict(ctx, id, after)
	if err != nil {
		return wire.Conflict{}, err
	}
	out := describeConflict(c)
	out.Current, err = h.describeStanding(c, &out)
	if err == nil && c.Winner != nil {
		out.CrossedBy, err = h.findCrossing(c)
	}
	return out, h.StopIfDamaged(err)
}

func (h *Handler) findConflict(ctx context.Context, text string, after await.After) (c *keyed.Conflict, err error) {
	if err := h.Waiter.AwaitCursor(ctx, after, true); err != nil {
		return nil, err
	}
	c, err = h.lookUpConflict(text)
	if err == nil && (c == nil || !h.visibilityOf(ctx)(c.Stream)) {
		c, err = nil, problem.New(problem.NotFound, "%s has no conflict %.64q; take an id from the list of conflicts", h.Self.Region, text)
	}
	return c, err
}

// lookUpConflict returns nil if no conflict has that id.
func (h *Handler) lookUpConflict(text string) (c *keyed.Conflict, err error) {
	if id, notAnID := uuid.Parse(text); notAnID == nil {
		err = h.StopIfDamaged(h.Fold.View(func(v fold.View) (err error) {
			c, err = keyed.FindConflict(v.State, id)
			return err
		}))
	}
	return c, err
}

func describeConflict(c *keyed.Conflict) wire.Conflict {
	out := wire.Conflict{ID: c.ID.String(), Stream: c.Stream, Key: c.Key, State: wire.ConflictOpen, Since: c.Since().Time(), Events: delivered(c.Writes)}
	if c.Winner != nil {
		out.State, out.Winner, out.Reason = wire.ConflictResolved, keyed.AppendDelivered(nil, *c.Winner), c.Reason
		out.ResolvedBy = c.Author
		return out
	}
	for i, w := range c.Writes {
		if isDecision(w) {
			out.Decisions = append(out.Decisions, i)
		}
	}
	return out
}
