package api

import (
	"context"
	"slices"

	"replicator/internal/api/access"
	"replicator/internal/base/problem"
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
	return s.answerSearch(x, after, derived.Is(req.Stream), func(ctx context.Context) (any, error) {
		page, err := s.region.Recent(ctx, req)
		return page, s.ifStillSeen(ctx, req.Stream, err)
	})
}

func (s *server) getForecast(x *exchange) error {
	q, after := x.query, x.query.after()
	req := recent.Query{Stream: x.PathValue("stream"), Page: q.text("page"), Limit: q.limit()}
	if q.err != nil {
		return q.err
	}
	return s.answerSearch(x, after, false, func(ctx context.Context) (any, error) { return s.region.Forecast(ctx, req) })
}

// answerSearch answers with a bounded scan, in its turn and within the memory for pages.
// Waiting for a cursor does not keep others from theirs.
func (s *server) answerSearch(x *exchange, after await.After, settled bool, scan func(context.Context) (any, error)) error {
	c := s.answerReservation(x)
	defer c.release()
	var found any
	if err := s.wait(x.Context(), func(ctx context.Context) error {
		if err := s.region.Waiter.AwaitCursor(ctx, after, settled); err != nil {
			return err
		}
		select {
		case s.searching <- struct{}{}:
			defer func() { <-s.searching }()
		case <-ctx.Done():
			return ctx.Err()
		}
		err := c.grow(ctx, pageAllowance)
		if err == nil {
			found, err = scan(ctx)
		}
		return err
	}); err != nil {
		return err
	}
	return sendClaimed(x, c, found)
}

// maxSearching bounds the searches and traces that run at once. They have their own
// turns, since an explanation can take minutes.
const maxSearching = 4
