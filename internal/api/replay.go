package api

import (
	"bytes"
	"context"

	"replicator/internal/base/wire"
	"replicator/internal/rules"
)

// postReplay takes the same body as putRules.
func (s *server) postReplay(x *exchange) error {
	limit, after := x.query.limit(), x.query.after()
	if x.query.err != nil {
		return x.query.err
	}
	body, err := s.readBody(x, rules.MaxBytes, errRulesTooLarge, true)
	if err != nil {
		return err
	}
	defer body.release()
	var answer wire.Replay
	if err := s.wait(x.Context(), func(ctx context.Context) (err error) {
		answer, err = s.region.Replay(ctx, bytes.Clone(body.bytes), limit, after)
		return err
	}); err != nil {
		return err
	}
	return x.answer(answer)
}
