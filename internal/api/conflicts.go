package api

import (
	"context"
	"maps"

	"replicator/internal/api/requests"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed/await"
)

var errResolutionTooLarge = problem.New(problem.TooLarge, "the resolution is larger than %d MiB, which is the limit of an event; send less data", event.MaxSize>>20)

func (s *server) getConflicts(x *exchange) error {
	req := requests.ConflictList{
		State:  x.query.choice("state", wire.ConflictOpen, wire.ConflictResolved),
		Stream: x.query.text("stream"),
		Page:   x.query.text("page"),
	}
	if req.Stream != "" {
		if err := s.checkStream(x.Context(), req.Stream); err != nil {
			return err
		}
	}
	return s.answerList(x, func(ctx context.Context, limit int, after await.After) (any, error) {
		req.Limit, req.After = limit, after
		page, err := s.region.Conflicts(ctx, req)
		page.Conflicts = orEmpty(page.Conflicts)
		return page, err
	})
}

func (s *server) getConflict(x *exchange) error {
	after := x.query.after()
	if x.query.err != nil {
		return x.query.err
	}
	return s.answerOne(x, after, true, func() (any, error) { return s.region.Conflict(x.Context(), x.PathValue("id"), await.After{}) })
}

func (s *server) postResolution(x *exchange) error {
	const shape = `{"choose": "EVENT-ID"} or {"data": {...}}`
	after := x.query.after()
	if x.query.err != nil {
		return x.query.err
	}
	body, err := s.readBody(x, event.MaxSize, errResolutionTooLarge, true)
	if err != nil {
		return err
	}
	defer body.release()
	var decision wire.Resolution
	if err := decodeStrictly(body.bytes, &decision, shape); err != nil {
		return err
	}
	if (decision.Choose == "") == (decision.Data == nil) {
		return problem.New(problem.Invalid, "a resolution has exactly one of choose and data; send %s", shape)
	}
	var resolved wire.Resolved
	if err := s.wait(x.Context(), func(ctx context.Context) (err error) {
		resolved, err = s.region.Resolve(ctx, x.PathValue("id"), decision, after)
		return err
	}); err != nil {
		return err
	}
	return x.answer(resolved)
}

func (s *server) getDigests(x *exchange) error {
	return s.answerAfter(x, func(ctx context.Context, after await.After) (any, error) {
		digests, err := s.region.Digests(ctx, after)
		if digests.Streams == nil {
			digests.Streams = map[string]wire.Digest{}
		}
		sees := s.visibility(ctx)
		maps.DeleteFunc(digests.Streams, func(stream string, _ wire.Digest) bool { return !sees(stream) })
		return digests, err
	})
}
