package region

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
func (r *Region) Trace(ctx context.Context, q Trace) (wire.Trace, error) {
	if err := cmp.Or(r.running(), checkName("stream", q.Stream)); err != nil {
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
		version := r.fold.Progress().Rules.Version
		query.Sees = r.visibilityOf(ctx)
		out, err := trace.Tracer{
			Source: recent.Source{Journal: r.journal, Fold: r.fold}, Index: r.dir.Index, Sagas: r.sagas,
			Self: member.Of(r.dir.Self), Members: r.awaited(), Awaited: r.waitingFor(),
		}.Trace(ctx, query)
		if err != nil || version == r.fold.Progress().Rules.Version {
			return out, r.watch(err)
		}
	}
}
