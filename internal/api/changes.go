package api

import (
	"context"

	"replicator/internal/feed/await"
)

func (s *server) getChanges(x *exchange) error {
	from := x.query.text("page")
	return s.answerList(x, func(ctx context.Context, limit int, after await.After) (any, error) {
		page, err := s.region.Changes(ctx, from, limit, after)
		page.Changes = orEmpty(page.Changes)
		return page, err
	})
}
