package requests

import (
	"bytes"
	"context"
	"slices"

	"replicator/internal/base/problem"
	"replicator/internal/feed/await"
	"replicator/internal/journal/ingest"
)

// conditionOf returns the condition of a publish, or nil if it has none.
func (h *Handler) conditionOf(ctx context.Context, p Publish) (*ingest.Condition, error) {
	if len(p.IfMatch) == 0 && !p.IfAbsent || len(p.Events) == 0 {
		return nil, nil
	}
	if h.Fold.Progress().Rules.Streams[p.Stream].Conflicts == nil {
		return nil, problem.New(problem.Precondition, "stream %s has no keys for a condition to match; give it `conflicts` in the rules", p.Stream)
	}
	key := p.Events[0].Subject()
	for i := range p.Events {
		if !bytes.Equal(p.Events[i].Subject(), key) {
			return nil, problem.New(problem.Invalid, "event %d has another subject than the first, but a conditional publish writes one key", i+1)
		}
	}
	if err := h.awaitKeys(ctx, p.Stream, await.After{Timeout: p.After.Timeout}, false); err != nil {
		return nil, err
	}
	cond := &ingest.Condition{Key: string(key)}
	cond.Check = func() error { return h.checkCondition(p, cond.Key) }
	// Only the writer's check counts. This one warms the overlay, to keep that one short.
	if err := cond.Check(); err != nil && problem.KindOf(err) != problem.Precondition {
		return nil, err
	}
	return cond, nil
}

func (h *Handler) checkCondition(p Publish, key string) error {
	state, err := h.KeyView.Key(p.Stream, key)
	if err != nil {
		return h.explainKeys(p.Stream, err)
	}
	register := state.Register
	switch _, exists := register.Current(); {
	case exists && p.IfAbsent:
		return problem.New(problem.Precondition, "key %q exists in %s; nothing was stored", key, h.Self.Region)
	case len(p.IfMatch) == 0:
		return nil
	case !exists:
		return problem.New(problem.Precondition, "key %q does not exist in %s; nothing was stored", key, h.Self.Region)
	case !slices.Contains(p.IfMatch, "*") && !slices.Contains(p.IfMatch, tagOf(&register)):
		return problem.New(problem.Precondition, "key %q has changed in %s, and its ETag is now %s; nothing was stored, so read it again", key, h.Self.Region, tagOf(&register))
	}
	return nil
}
