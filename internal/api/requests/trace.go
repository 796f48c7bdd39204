package requests

import (
	"cmp"
	"context"
	"time"
	"unicode/utf8"

	"replicator/internal/api/access"
	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed"
	"replicator/internal/feed/recent"
	"replicator/internal/observe/trace"
	"replicator/vclock"
)

// Trace names an event. Source and Stamp may be left out.
type Trace struct {
	Stream, ID, Source string
	Stamp              time.Time
}

// Trace returns the way of an event, as far as the caller may see it.
func (h *Handler) Trace(ctx context.Context, q Trace) (wire.Trace, error) {
	if err := cmp.Or(h.Waiter.Running(), feed.CheckName("stream", q.Stream)); err != nil {
		return wire.Trace{}, err
	}
	if q.ID == "" || len(q.ID) > event.MaxIDSize || !utf8.ValidString(q.ID+q.Source) {
		return wire.Trace{}, problem.New(problem.Invalid, "`id` must be the id of an event: from 1 to %d bytes, and like `source` in UTF-8", event.MaxIDSize)
	}
	query := trace.Query{Stream: q.Stream, ID: q.ID, Source: q.Source, About: func(string) bool { return true }}
	if !q.Stamp.IsZero() {
		query.Stamp = vclock.Stamp(q.Stamp.UnixNano())
		if query.Stamp <= 0 || !query.Stamp.Time().Equal(q.Stamp) {
			return wire.Trace{}, problem.New(problem.Invalid, "`stamp` is not a time at which an event can have been stamped; copy the event's `stamp` attribute")
		}
	}
	if c := access.CallerOf(ctx); c.Role != 0 {
		query.About = func(stream string) bool { return c.Has(stream) }
	}
	// A change of the rules can narrow what the caller sees, so the trace is made again after one.
	for {
		version := h.Fold.Progress().Rules.Version
		query.Sees = h.visibilityOf(ctx)
		out, err := trace.Tracer{
			Source: recent.Source{Journal: h.Journal, Fold: h.Fold}, Index: h.Dir.Index, Sagas: h.Workflow,
			Self: member.Of(h.Self), Members: h.Fold.Members().Survivors(), Away: h.Waiter.Away(), Awaited: h.Waiter.WaitingFor(),
		}.Trace(ctx, query)
		if err == nil {
			err = h.addCrossings(ctx, out.Conflicts)
		}
		if err != nil || version == h.Fold.Progress().Rules.Version {
			return out, h.StopIfDamaged(err)
		}
	}
}
