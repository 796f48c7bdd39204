package requests

import (
	"context"
	"slices"

	"replicator/internal/base/wire"
	"replicator/internal/feed/await"
	"replicator/internal/observe/flow"
)

// Flow draws the part of the rules in force, and of this region's topics and webhooks, that the caller sees.
func (h *Handler) Flow(ctx context.Context, after await.After) (wire.Flow, error) {
	if err := h.Waiter.AwaitCursor(ctx, after, true); err != nil {
		return wire.Flow{}, err
	}
	inForce := h.Fold.Progress().Rules
	sees := h.visibilityOf(ctx)
	return flow.Draw(inForce.Only(sees),
		slices.DeleteFunc(h.Bridge.Sources(), func(s wire.Source) bool { return !sees(s.Stream) }),
		slices.DeleteFunc(h.Bridge.Sinks(), func(s wire.Sink) bool { return !sees(s.Stream) }),
		slices.DeleteFunc(h.Webhooks.Status(), func(w wire.Webhook) bool { return !sees(w.Stream) }),
	), nil
}
