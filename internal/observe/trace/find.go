package trace

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed/recent"
	"replicator/internal/fold"
	"replicator/vclock"
)

func isUUID(id string) bool { return len(id) == 36 && uuid.Validate(id) == nil }

func (t *trace) findPublished(ctx context.Context) (err error) {
	var copies []vclock.Place
	if isUUID(t.q.ID) || t.q.Source != "" {
		copies, err = t.Copies(t.Index, t.q.Stream, t.q.ID, t.q.Source)
	}
	// The index forgets after the dedup window, which can be shorter than retention.
	if len(copies) == 0 && err == nil {
		copies, err = t.search(ctx)
	}
	if err != nil {
		return err
	}
	return t.describeCopies(copies)
}

// search looks through the newest events for the id, and asks the index for it with each source that it has met.
func (t *trace) search(ctx context.Context) ([]vclock.Place, error) {
	found, sources, left := map[string][]vclock.Place{}, map[string]bool{}, t.End(t.q.Stream)
	byID := isUUID(t.q.ID)
	more, err := t.Walk(ctx, t.q.Stream, &left, recent.Budget, func(raw []byte, at vclock.Place) bool {
		e := event.View(raw)
		source := e.Source()
		switch {
		case byID && strings.EqualFold(string(e.ID()), t.q.ID), string(e.ID()) == t.q.ID && t.q.Source == string(source):
			found[t.q.Source] = []vclock.Place{at}
			return false
		case byID || t.q.Source != "":
		case string(e.ID()) == t.q.ID && len(found) < recent.MaxSources:
			found[string(source)] = append(found[string(source)], at)
		case len(sources) < recent.MaxSources && !sources[string(source)]:
			sources[string(source)] = true
		}
		return true
	})
	for source := range sources {
		copies, findErr := t.Copies(t.Index, t.q.Stream, t.q.ID, source)
		err = cmp.Or(err, findErr)
		if len(copies) > 0 {
			found[source] = append(found[source], copies...)
		}
	}
	matching := slices.Sorted(maps.Keys(found))
	switch {
	case err != nil:
		return nil, err
	case len(matching) > 1:
		return nil, problem.New(problem.Conflict, "%d sources have an event %.200q in %s, and each is another event; give one as `source`: %.200q",
			len(matching), t.q.ID, t.q.Stream, matching[:min(10, len(matching))])
	case len(matching) == 0:
		return nil, t.notFound(more)
	case more && !byID && t.q.Source == "":
		t.note("Only the newest events were searched for other sources with this id.")
	}
	return found[matching[0]], nil
}

func (t *trace) notFound(searchedPart bool) error {
	what := fmt.Sprintf("%s has no event %.200q", t.Self.Region, t.q.ID)
	if t.q.Source != "" && !isUUID(t.q.ID) {
		what += fmt.Sprintf(" from the source %.200q", t.q.Source)
	}
	switch {
	case searchedPart && t.out.Derived:
		return problem.New(problem.NotFound, "%s among the events of %s that one call searches; give its `stamp` attribute as `stamp`", what, t.q.Stream)
	case searchedPart && t.q.Source == "" && !isUUID(t.q.ID):
		return problem.New(problem.NotFound, "%s among the newest of %s, or from their sources; to look further back, give its `source`", what, t.q.Stream)
	case searchedPart:
		return problem.New(problem.NotFound, "%s among the newest of %s, or within the dedup window; check the id, or ask the region that it was published in", what, t.q.Stream)
	case len(t.Journal.Trimmed()) > 0 || t.trimmedDerived():
		return problem.New(problem.NotFound, "%s in %s: it was never published, has yet to arrive here, or has passed retention and been trimmed", what, t.q.Stream)
	}
	return problem.New(problem.NotFound, "%s in %s: it was never published, or has yet to arrive here; check the id, or ask the region that it was published in", what, t.q.Stream)
}

func (t *trace) trimmedDerived() bool {
	var trimmed uint64
	_ = t.Fold.View(func(v fold.View) error { // Extent reads only memory
		trimmed, _ = v.Derived.Extent(t.q.Stream)
		return nil
	})
	return trimmed > 0
}

func (t *trace) findDerived(ctx context.Context) error {
	raw, at, more, err := t.searchDerived(ctx, t.q.Stream, t.q.ID, t.q.Stamp)
	if err != nil {
		return err
	} else if raw == nil {
		return t.notFound(more || t.q.Stamp != 0)
	}
	t.event, t.at, t.out.Settled = event.View(raw), at, true
	t.out.Regions = append(t.out.Regions, wire.TraceRegion{Region: t.Self.Region, Holds: true})
	return nil
}

// searchDerived goes back from the last event with a stamp, or from the newest if that is 0.
func (t *trace) searchDerived(ctx context.Context, stream, id string, from vclock.Stamp) (found []byte, place vclock.Place, more bool, err error) {
	left := t.End(stream)
	if from != 0 {
		left.Position, err = t.before(stream, from+1)
		if err != nil {
			return nil, place, false, err
		}
	}
	more, err = t.Walk(ctx, stream, &left, recent.Budget, func(raw []byte, at vclock.Place) bool {
		if strings.EqualFold(gjson.GetBytes(raw, "id").Str, id) && (t.q.Sees(stream) || t.q.About(gjson.GetBytes(raw, "data.stream").Str)) {
			found, place = bytes.Clone(raw), at
		}
		return found == nil
	})
	return found, place, more, err
}
