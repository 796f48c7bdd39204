package api

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"replicator/internal/api/requests"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/feed/await"
)

// maxExplaining bounds the scans of the journal that run at once, and the pages that they fill.
const maxExplaining = 4

func (s *server) getWindows(x *exchange) error {
	req := requests.WindowList{Name: x.PathValue("name"), Key: x.query.windowKey(), Page: x.query.text("page")}
	from, hasFrom := x.query.time("from")
	to, hasTo := x.query.time("to")
	if hasFrom && hasTo && to.Before(from) {
		x.query.reject("to", "it is before from; swap them")
	}
	if hasTo && to.IsZero() {
		to = to.Add(-1) // to the region, the first moment of year 1 means no bound
	}
	req.From, req.To, req.Descending = from, to, x.query.choice("order", "asc", "desc") == "desc"
	return s.answerList(x, func(ctx context.Context, limit int, after await.After) (any, error) {
		req.Limit, req.After = limit, after
		page, err := s.region.Windows(ctx, req)
		err = s.ifStillSeen(ctx, "window."+req.Name, err)
		if err == nil && len(req.Key) > len(page.KeyPaths) {
			return nil, problem.New(problem.Invalid, "the key has %d parts, but that of %s has %d: %q; to read several keys, ask for each", len(req.Key), req.Name, len(page.KeyPaths), page.KeyPaths)
		}
		page.Results, page.WaitingFor, page.KeyPaths = orEmpty(page.Results), orEmpty(page.WaitingFor), orEmpty(page.KeyPaths)
		page.Watermark = withLists(page.Watermark)
		return page, err
	})
}

func (s *server) getWindowKeys(x *exchange) error {
	req := requests.WindowKeyList{Name: x.PathValue("name"), Prefix: x.query.text("prefix"), Page: x.query.text("page")}
	return s.answerList(x, func(ctx context.Context, limit int, after await.After) (any, error) {
		req.Limit, req.After = limit, after
		page, err := s.region.WindowKeys(ctx, req)
		page.Keys = orEmpty(page.Keys)
		return page, s.ifStillSeen(ctx, "window."+req.Name, err)
	})
}

func withLists(w wire.Watermark) wire.Watermark {
	w.HeldBy, w.Members = orEmpty(w.HeldBy), orEmpty(w.Members)
	return w
}

func (s *server) getExplanation(x *exchange) error {
	start, hasStart := x.query.time("start")
	req := requests.Explain{
		Name: x.PathValue("name"), Key: x.query.windowKey(), Start: start,
		Page: x.query.text("page"), Limit: x.query.limit(), After: x.query.after(),
	}
	switch {
	case x.query.err != nil:
		return x.query.err
	case !hasStart:
		return problem.New(problem.Invalid, "start is missing; name a result by its key and its start, like key=acme&start=2025-01-31T12:00:00Z")
	}
	var explanation wire.Explanation
	if err := s.wait(x.Context(), func(ctx context.Context) (err error) {
		// Waiting for a cursor must not keep others from their turn to scan.
		if _, err := s.region.Digest(ctx, req.After); err != nil {
			return err
		}
		select {
		case s.explaining <- struct{}{}:
			defer func() { <-s.explaining }()
		case <-ctx.Done():
			return ctx.Err()
		}
		explanation, err = s.region.Explain(ctx, req)
		return s.ifStillSeen(ctx, "window."+req.Name, err)
	}); err != nil {
		return err
	}
	explanation.Events = orEmpty(explanation.Events)
	return s.answerEvents(x, explanation)
}

// windowKey reads the parts of a key, given one by one or as one JSON array.
func (q *query) windowKey() []string {
	parts := q.values["key"]
	switch {
	case len(parts) != 1:
		return parts
	case parts[0] == "":
		return nil
	case !strings.HasPrefix(parts[0], "[") || !json.Valid([]byte(parts[0])):
		return parts
	}
	var array []string
	if json.Unmarshal([]byte(parts[0]), &array) != nil {
		q.reject("key", `%.80q is a JSON array, but not of strings; put each part in quotes, like ["acme","7"]`, parts[0])
	}
	if len(array) == 0 {
		return nil
	}
	return array
}

func (q *query) time(name string) (t time.Time, given bool) {
	value := q.text(name)
	if value == "" {
		return t, false
	}
	// A plus sign that was not percent-encoded arrives as a space.
	t, err := time.Parse(time.RFC3339, strings.ToUpper(strings.ReplaceAll(value, " ", "+")))
	if year := t.UTC().Year(); err != nil || year < 1 || year > 9999 {
		q.reject(name, "%.80q is not an RFC 3339 time in the years 0001 to 9999; write it like 2025-01-31T12:00:00Z", value)
	}
	return t.UTC(), true
}
