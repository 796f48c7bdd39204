package api

import (
	"context"

	"replicator/internal/api/requests"
	"replicator/internal/fold/derived"
)

func (s *server) getTrace(x *exchange) error {
	req, after := requests.Trace{Stream: x.PathValue("stream"), ID: x.query.text("id"), Source: x.query.text("source")}, x.query.after()
	req.Stamp, _ = x.query.time("stamp")
	settled := x.query.choice("settled", "false", "true") == "true"
	if x.query.err != nil {
		return x.query.err
	}
	return s.answerSearch(x, after, settled || derived.Is(req.Stream), func(ctx context.Context) (any, error) {
		trace, err := s.region.Trace(ctx, req)
		return trace, s.ifStillSeen(ctx, req.Stream, err)
	})
}
