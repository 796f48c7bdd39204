package requests

import (
	"context"

	"replicator/internal/base/problem"
	"replicator/internal/feed/await"
	"replicator/vclock"
)

// Applied is how far a node has come.
type Applied struct{ Held, Folded vclock.Clock }

// Applied returns what another node must reach to show all that this one does.
func (h *Handler) Applied() Applied {
	return Applied{Folded: h.Fold.Progress().Heads.Clock(), Held: h.Journal.Heads().Clock()}
}

// Reach waits until this node has come as far as the leader had.
func (h *Handler) Reach(ctx context.Context, a Applied) error {
	reached, err := h.Waiter.Until(ctx, await.DefaultTimeout, len(a.Folded) > 0, func() bool {
		return h.Journal.Heads().Clock().Covers(h.Journal.Cuts().ClampAll(a.Held)) && h.Fold.Progress().Heads.Clock().Covers(a.Folded)
	})
	if reached || err != nil {
		return err
	}
	return problem.New(problem.Unavailable, "the leader has taken the request, but node %s is too far behind to show it; use another node", h.Participant.Node().Name())
}
