package trace

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/tidwall/gjson"

	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed/recent"
	"replicator/internal/fold/derived"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/workflow/sagaevent"
	"replicator/vclock"
)

// batchCost is what a batch counts for in a search, beyond its bytes.
const batchCost = 256

// madeFrom lists the events that a derived one holds.
func (t *trace) madeFrom(context.Context) error {
	data := gjson.ParseBytes(t.event.Data())
	add := func(stream string, events ...gjson.Result) {
		for _, e := range events {
			if e.Get("id").Str != "" {
				t.addCause(linkTo(stream, []byte(e.Raw)))
			}
		}
	}
	switch kind, name, _ := strings.Cut(t.q.Stream, "."); kind {
	case "window":
		t.note("The events behind a window's result are listed by `explain`.")
	case "join":
		var left, right string
		if rule := t.progress.Rules.Joins[name]; rule != nil {
			left, right = rule.Left.Stream, rule.Right.Stream
		}
		add(left, data.Get("left"))
		add(right, data.Get("right"))
	default:
		add(data.Get("stream").Str, append(data.Get("events").Array(), data.Get("event"), data.Get("loser"), data.Get("winner"))...)
	}
	return nil
}

// lookUp asks the index for an id, with the traced event's source. A failure only leaves a link without its stream.
func (t *trace) lookUp(stream, id string) (link wire.TraceLink, found bool) {
	if !t.q.Sees(stream) {
		return link, false
	}
	copies, err := t.Copies(t.Index, stream, id, string(t.event.Source()))
	if len(copies) == 0 || err != nil {
		return link, false
	}
	if e, b, err := t.load(slices.MinFunc(copies, vclock.Place.Compare)); b != nil && err == nil {
		return linkTo(stream, e.Raw), true
	}
	return wire.TraceLink{Stream: stream, ID: id}, true
}

// cause follows causationid, which names no stream: it tries the event's own, those that the rules name, and the compensations.
func (t *trace) cause(ctx context.Context) error {
	id := gjson.ParseBytes(t.event.Attribute("causationid")).Str
	if saga, isDecision := sagaevent.SagaOf(t.q.Stream); isDecision {
		data := gjson.ParseBytes(t.event.Data())
		id = data.Get("cause").Str
		t.addCommand(saga, data)
	}
	if id == "" || slices.ContainsFunc(t.out.Causes, func(l wire.TraceLink) bool { return l.ID == id }) {
		return nil
	}
	named := slices.Concat(slices.Concat(slices.Collect(maps.Values(t.progress.Rules.Inputs))...), slices.Collect(maps.Keys(t.progress.Rules.Streams)))
	slices.Sort(named)
	for _, stream := range append([]string{t.q.Stream}, slices.Compact(named)...) {
		if link, found := t.lookUp(stream, id); found {
			t.addCause(link)
			return nil
		}
	}
	if isUUID(id) {
		raw, at, _, err := t.searchDerived(ctx, derived.Compensations, id, t.at.Stamp)
		if err != nil {
			return err
		} else if raw != nil {
			t.addCause(linkToDerived(derived.Compensations, raw, at))
			return nil
		}
	}
	t.addCause(wire.TraceLink{ID: id})
	return nil
}

// answers reads on from the event, for those that name it in causationid and for the decisions of sagas.
func (t *trace) answers(ctx context.Context) error {
	from, err := t.past()
	if err != nil {
		return err
	}
	var unpacker batch.Unpacker
	r := t.Journal.NewReader(from.Merge(t.Journal.Trimmed().Clock()), journal.Query{})
	for budget := recent.Budget; budget > 0; {
		b, err := r.Next()
		if errors.Is(err, journal.ErrTrimmed) {
			t.note("The events that follow it were trimmed while they were searched.")
			return nil
		} else if err := errors.Join(err, ctx.Err()); b == nil || err != nil {
			return err
		}
		budget -= len(b.Raw) + batchCost
		if b.Kind != batch.Events || !t.q.Sees(b.Stream) {
			continue
		}
		events, err := unpacker.Unpack(b)
		if err != nil {
			return err
		}
		saga, decisions := sagaevent.SagaOf(b.Stream)
		for _, raw := range events {
			budget -= len(raw)
			if decisions && len(t.out.Sagas) > 0 {
				t.readDecision(saga, raw)
			} else if bytes.Contains(raw, []byte("causationid")) && gjson.ParseBytes(event.Event{Raw: raw}.Attribute("causationid")).Str == string(t.event.ID()) {
				t.addEffect(linkTo(b.Stream, raw))
			}
		}
	}
	t.note("Only the %d MiB of the journal that follow the event were searched for events that answer it.", recent.Budget>>20)
	return nil
}

// past covers what came before the event, and so cannot answer it.
func (t *trace) past() (c vclock.Clock, err error) {
	if t.batch != nil {
		for _, d := range t.batch.Deps {
			c = c.With(d.Dot)
		}
		return c, nil
	}
	for _, head := range t.Journal.Heads() {
		before := sort.Search(int(head.Seq), func(i int) bool {
			b, findErr := t.Journal.Find(vclock.Dot{Origin: head.Origin, Seq: uint64(i) + 1})
			if findErr != nil && !errors.Is(findErr, journal.ErrTrimmed) {
				err = findErr
			}
			return findErr == nil && (b == nil || b.Stamp >= t.at.Stamp)
		})
		c = c.With(vclock.Dot{Origin: head.Origin, Seq: uint64(before)})
	}
	return c, err
}
