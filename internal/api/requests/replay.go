package requests

import (
	"cmp"
	"context"

	"replicator/internal/base/wire"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
)

// Replay shows what a rules document would have given over the retained history,
// with up to limit differences for each rule. It changes nothing.
func (h *Handler) Replay(ctx context.Context, document []byte, limit int, after await.After) (wire.Replay, error) {
	proposed, err := h.parseRules(document)
	if err != nil {
		return wire.Replay{}, err
	}
	if err := h.Waiter.AwaitCursor(ctx, after, true); err != nil {
		return wire.Replay{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.Waiter.Life, cancel)()
	// Damage to a scratch store must not stop the region, so errors are not watched.
	answer, err := h.Replays.Run(ctx, proposed, cmp.Or(limit, feed.DefaultLimit))
	return answer, cmp.Or(h.Waiter.Running(), err)
}
