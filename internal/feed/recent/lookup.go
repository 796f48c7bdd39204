package recent

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"replicator/internal/base/jsonout"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/fold/derived"
	"replicator/internal/journal/identities"
	"replicator/vclock"
)

// MaxSources bounds the sources that a search tries an id with.
const MaxSources = 256

// LookUp returns the events whose id is exactly q.ID, one for each source. It walks the newest
// events, and asks the index about each source that it has met, which reaches a dedup window back.
func (s Source) LookUp(ctx context.Context, index *identities.Index, q Query) (wire.Recent, error) {
	page, left, size := wire.Recent{Events: []json.RawMessage{}}, s.End(q.Stream), 0
	sources, found := map[string]bool{}, map[uuid.UUID]bool{}
	isFull := func() bool { return len(page.Events) == q.Limit || size >= q.MaxBytes }
	take := func(raw []byte, at vclock.Place) {
		e := event.View(raw)
		if string(e.ID()) == q.ID && !found[e.Identity()] && !isFull() {
			found[e.Identity()] = true
			page.Events = append(page.Events, event.AppendDelivered(nil, raw, at))
			size += len(raw)
		}
	}
	more, err := s.Walk(ctx, q.Stream, &left, Budget, func(raw []byte, at vclock.Place) bool {
		if q.About != nil && !q.About(gjson.GetBytes(raw, "data.stream").Str) {
			return true
		}
		take(raw, at)
		if source := event.View(raw).Source(); len(sources) < MaxSources && !sources[string(source)] {
			sources[string(source)] = true
		}
		return !isFull()
	})
	if !more || err != nil || derived.Is(q.Stream) {
		return page, err
	}
	for _, source := range slices.Sorted(maps.Keys(sources)) {
		if found[identityOf(q.ID, source)] || isFull() {
			continue
		}
		raw, at, err := s.firstCopy(index, q.Stream, q.ID, source)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return page, err
		}
		if raw != nil {
			take(raw, at)
		}
	}
	return page, nil
}

func identityOf(id, source string) uuid.UUID {
	return event.View(jsonout.Object{}.Text("id", id).Text("source", source).Close()).Identity()
}

// Copies returns the copies of an event that the dedup index knows, and that are durable and not void.
func (s Source) Copies(index *identities.Index, stream, id, source string) (copies []vclock.Place, err error) {
	held, cuts := s.Journal.Heads(), s.Journal.Cuts()
	err = index.Find(stream, []uuid.UUID{identityOf(id, source)}, func(_ int, at vclock.Place) {
		if held.Has(at.Dot) && !cuts.Void(at.Dot) {
			copies = append(copies, at)
		}
	})
	return copies, err
}

// firstCopy returns nil unless the index knows a copy that the journal holds.
func (s Source) firstCopy(index *identities.Index, stream, id, source string) (raw []byte, at vclock.Place, err error) {
	copies, err := s.Copies(index, stream, id, source)
	if len(copies) == 0 || err != nil {
		return nil, at, err
	}
	at = slices.MinFunc(copies, vclock.Place.Compare)
	raw, err = s.Journal.Event(at)
	return raw, at, err
}
