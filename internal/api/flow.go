package api

import (
	"context"

	"replicator/internal/feed/await"
)

func (s *server) getFlow(x *exchange) error {
	return s.answerList(x, func(ctx context.Context, _ int, after await.After) (any, error) {
		return s.region.Flow(ctx, after)
	})
}
