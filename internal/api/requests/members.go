package requests

import (
	"context"

	"replicator/internal/base/wire"
	"replicator/internal/cluster"
	"replicator/internal/feed/await"
	"replicator/internal/links/members"
)

// AddRegion admits a region. Nothing settles after that until it has fetched a snapshot.
func (h *Handler) AddRegion(ctx context.Context, name string, addresses []string, after await.After) (wire.MembersChange, error) {
	return h.Members.Add(ctx, name, addresses, after, authorOf(ctx))
}

// RemoveRegions removes regions for good.
func (h *Handler) RemoveRegions(ctx context.Context, q members.Removal) (wire.MembersChange, error) {
	return h.Members.Remove(ctx, q, authorOf(ctx))
}

// SuspendRegion holds a region away, or stops holding it.
func (h *Handler) SuspendRegion(ctx context.Context, q members.Suspension) (wire.Suspension, error) {
	answer, err := h.Members.Suspend(ctx, q, authorOf(ctx))
	if err != nil {
		return answer, err
	}
	answer.Warnings = append(answer.Warnings, warnOfSilence(h.Self.Region, answer, h.Waiter.Silent())...)
	return answer, nil
}

// Rejoin has the region start again from a peer's snapshot, if it cannot go on as it is.
func (h *Handler) Rejoin(ctx context.Context) (wire.Rejoin, error) {
	if err := h.Waiter.Running(); err != nil {
		return wire.Rejoin{}, err
	}
	if h.Participant != nil {
		return wire.Rejoin{}, cluster.ErrRejoin
	}
	return h.Members.Rejoin(ctx)
}
