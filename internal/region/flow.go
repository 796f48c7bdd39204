package region

import (
	"context"
	"slices"

	"replicator/internal/base/wire"
	"replicator/internal/observe/flow"
)

// Flow draws the part of the rules in force, and of this region's topics, that the caller sees.
func (r *Region) Flow(ctx context.Context, after After) (wire.Flow, error) {
	if err := r.await(ctx, after, true); err != nil {
		return wire.Flow{}, err
	}
	inForce := r.fold.Progress().Rules
	sees := r.visibilityOf(ctx)
	return flow.Draw(inForce.Only(sees),
		slices.DeleteFunc(r.bridge.Sources(), func(s wire.Source) bool { return !sees(s.Stream) }),
		slices.DeleteFunc(r.bridge.Sinks(), func(s wire.Sink) bool { return !sees(s.Stream) }),
	), nil
}
