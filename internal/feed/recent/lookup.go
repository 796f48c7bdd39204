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

// maxSources bounds the sources that a look-up asks the index about.
const maxSources = 256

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
		if source := event.View(raw).Source(); len(sources) < maxSources && !sources[string(source)] {
			sources[string(source)] = true
		}
		return !isFull()
	})
	if !more || err != nil || derived.Is(q.Stream) {
		return page, err
	}
	for _, source := range slices.Sorted(maps.Keys(sources)) {
		identity := event.View(jsonout.Object{}.Text("id", q.ID).Text("source", source).Close()).Identity()
		if found[identity] || isFull() {
			continue
		}
		raw, at, err := s.firstCopy(index, q.Stream, identity)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return page, err
		}
		if raw != nil {
			take(raw, at)
		}
	}
	return page, nil
}

// firstCopy returns nil unless the index knows a copy that the journal holds.
func (s Source) firstCopy(index *identities.Index, stream string, identity uuid.UUID) (raw []byte, at vclock.Place, err error) {
	var copies []vclock.Place
	held, cuts := s.Journal.Heads(), s.Journal.Cuts()
	err = index.Find(stream, []uuid.UUID{identity}, func(_ int, at vclock.Place) {
		if held.Has(at.Dot) && !cuts.Void(at.Dot) {
			copies = append(copies, at)
		}
	})
	if len(copies) == 0 || err != nil {
		return nil, at, err
	}
	at = slices.MinFunc(copies, vclock.Place.Compare)
	raw, err = s.Journal.Event(at)
	return raw, at, err
}
