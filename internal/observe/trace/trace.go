// Package trace traces one event: its copies, the regions that hold it, and what the
// rules made of it. It keeps no index of its own, and claims only what the region's state
// shows. Every search is bounded, and a trace says where one ended early.
package trace

import (
	"context"
	"fmt"
	"slices"

	"replicator/internal/base/member"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed/recent"
	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/identities"
	"replicator/internal/workflow"
	"replicator/vclock"
)

// maxListed bounds each list of a trace, and the windows of each rule.
const maxListed = 100

// Tracer is the region that answers.
type Tracer struct {
	recent.Source
	Index *identities.Index
	Sagas *workflow.Driver
	Self  member.Member
	// Members are those that are not being removed. Settling goes on without the ones that are Away.
	Members, Away member.Set
	// Awaited names the members that keep settling waiting.
	Awaited []string
}

// Query names an event.
type Query struct {
	Stream, ID string
	// Source may be empty. Unless the id is a UUID, the event is then searched for.
	Source string
	// Stamp, if given, is where the search for a derived event begins.
	Stamp vclock.Stamp
	// Sees says whether the caller may see all of a stream, and About whether it may
	// see an event of a shared stream that has the given data.stream.
	Sees, About func(stream string) bool
}

// trace is one answer in the making.
type trace struct {
	Tracer
	q        Query
	out      wire.Trace
	progress fold.Progress

	// event is the copy that counts, as it is stored, and at its place. A derived event has no batch.
	event event.Event
	at    vclock.Place
	batch *batch.Batch
	// anchor is the place at which it has settled. That is its own, unless it was late.
	anchor vclock.Place
	// reports are those of sys.late and sys.rejected about it.
	reports []report
}

// Trace answers a query. An event that cannot be found is an error that says why.
func (tr Tracer) Trace(ctx context.Context, q Query) (wire.Trace, error) {
	t := &trace{Tracer: tr, q: q, progress: tr.Fold.Progress(), out: wire.Trace{
		Stream: q.Stream, Region: tr.Self.Region, Derived: derived.Is(q.Stream),
		Copies: []wire.TraceCopy{}, Regions: []wire.TraceRegion{}, WaitingFor: []string{},
		Windows: []wire.TraceWindow{}, Joins: []wire.TraceJoin{}, Conflicts: []wire.TraceConflict{}, Sagas: []wire.TraceSaga{},
		Causes: []wire.TraceLink{}, Effects: []wire.TraceLink{}, Notes: []string{},
	}}
	steps := []func(context.Context) error{t.findPublished, t.readReports, t.windows, t.joins, t.conflicts, t.sagas, t.cause, t.answers}
	if t.out.Derived {
		steps = []func(context.Context) error{t.findDerived, t.madeFrom, t.answers}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return wire.Trace{}, err
		}
	}
	t.out.ID, t.out.Source = string(t.event.ID()), string(t.event.Source())
	t.out.Event = event.AppendDelivered(nil, t.event.Raw, t.at)
	return t.out, nil
}

func (t *trace) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(t.out.Notes, text) {
		t.out.Notes = append(t.out.Notes, text)
	}
}

// list adds a link, once, to a list that has room.
func (t *trace) list(to *[]wire.TraceLink, what string, link wire.TraceLink) {
	switch {
	case slices.ContainsFunc(*to, func(l wire.TraceLink) bool {
		return l.Stream == link.Stream && l.ID == link.ID && l.Source == link.Source
	}):
	case len(*to) == maxListed:
		t.note("Only the first %d %s are listed.", maxListed, what)
	default:
		*to = append(*to, link)
	}
}

func (t *trace) addCause(link wire.TraceLink)  { t.list(&t.out.Causes, "causes", link) }
func (t *trace) addEffect(link wire.TraceLink) { t.list(&t.out.Effects, "effects", link) }

func linkTo(stream string, raw []byte) wire.TraceLink {
	e := event.View(raw)
	return wire.TraceLink{Stream: stream, ID: string(e.ID()), Source: string(e.Source()), Type: string(e.Type())}
}

func linkToDerived(stream string, raw []byte, at vclock.Place) wire.TraceLink {
	link := linkTo(stream, raw)
	link.Stamp = new(at.Stamp.Time())
	return link
}
