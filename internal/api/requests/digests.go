package requests

import (
	"context"
	"encoding/hex"

	"replicator/internal/base/wire"
	"replicator/internal/feed/await"
	"replicator/internal/fold"
	"replicator/internal/mesh/digests"
)

// Digest sums up all that has settled.
func (h *Handler) Digest(ctx context.Context, after await.After) (wire.Digest, error) {
	if err := h.Waiter.AwaitCursor(ctx, after, true); err != nil {
		return wire.Digest{}, err
	}
	return digestOf(h.Fold.Progress().Events), nil
}

// Digests sums up each derived stream.
func (h *Handler) Digests(ctx context.Context, after await.After) (wire.Digests, error) {
	all := wire.Digests{Streams: map[string]wire.Digest{}}
	if err := h.Waiter.AwaitCursor(ctx, after, true); err != nil {
		return all, err
	}
	return all, h.StopIfDamaged(h.Fold.View(func(v fold.View) error {
		for _, d := range v.Derived.Digests() {
			all.Streams[d.Name] = digestOf(d)
		}
		return nil
	}))
}

func digestOf(d digests.Digest) wire.Digest {
	return wire.Digest{Events: d.Position, Digest: hex.EncodeToString(d.Sum[:])}
}
