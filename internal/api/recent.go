package api

import (
	"context"
	"slices"

	"replicator/internal/api/access"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/feed/await"
	"replicator/internal/feed/recent"
	"replicator/internal/fold/derived"
)

func (s *server) getRecent(x *exchange) error {
	q, after := x.query, x.query.after()
	req := recent.Query{Stream: x.PathValue("stream"), Search: q.text("search"), ID: q.text("id"), Types: q.list("types"), Page: q.text("page"), Limit: q.limit()}
	if q.err != nil {
		return q.err
	} else if len(req.Types) > maxTypes {
		return problem.New(problem.Invalid, "the filter names %d types; name at most %d", len(req.Types), maxTypes)
	}
	if c := access.CallerOf(x.Context()); slices.Contains(sharedStreams, req.Stream) && !c.Unlimited() {
		req.About = func(stream string) bool { return c.Has(stream) }
	}
	var page wire.Recent
	if err := s.search(x.Context(), after, derived.Is(req.Stream), func(ctx context.Context) (err error) {
		page, err = s.region.Recent(ctx, req)
		return s.ifStillSeen(ctx, req.Stream, err)
	}); err != nil {
		return err
	}
	return s.answerEvents(x, page)
}

func (s *server) getForecast(x *exchange) error {
	q, after := x.query, x.query.after()
	req := recent.Query{Stream: x.PathValue("stream"), Page: q.text("page"), Limit: q.limit()}
	if q.err != nil {
		return q.err
	}
	var page wire.Forecast
	err := s.search(x.Context(), after, false, func(ctx context.Context) (err error) {
		page, err = s.region.Forecast(ctx, req)
		return err
	})
	if err != nil {
		return err
	}
	return s.answerEvents(x, page)
}

// search runs a bounded scan in its turn. Waiting for a cursor does not keep others from theirs.
func (s *server) search(ctx context.Context, after await.After, settled bool, scan func(context.Context) error) error {
	return s.wait(ctx, func(ctx context.Context) error {
		if err := s.region.Waiter.AwaitCursor(ctx, after, settled); err != nil {
			return err
		}
		select {
		case s.searching <- struct{}{}:
			defer func() { <-s.searching }()
			return scan(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// maxSearching bounds the searches and traces that run at once. They have their own
// turns, since an explanation can take minutes.
const maxSearching = 4
