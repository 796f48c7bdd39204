package region

import (
	"cmp"
	"context"

	"replicator/internal/base/wire"
)

// Replay shows what a rules document would have given over the retained history,
// with up to limit differences for each rule. It changes nothing.
func (r *Region) Replay(ctx context.Context, document []byte, limit int, after After) (wire.Replay, error) {
	proposed, err := r.parseRules(document)
	if err != nil {
		return wire.Replay{}, err
	}
	if err := r.await(ctx, after, true); err != nil {
		return wire.Replay{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.life, cancel)()
	// Damage to a scratch store must not stop the region, so errors are not watched.
	answer, err := r.replays.Run(ctx, proposed, cmp.Or(limit, DefaultLimit))
	return answer, cmp.Or(r.running(), err)
}
