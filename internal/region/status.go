package region

import (
	"context"
	"encoding/hex"
	"slices"

	"replicator/internal/batch"
	"replicator/internal/ingest"
	"replicator/internal/problem"
	"replicator/internal/wire"
	"replicator/vclock"
)

// Ready returns an error once the region has stopped.
func (r *Region) Ready() error {
	if r.life.Err() == nil {
		return nil
	}
	return problem.New(problem.Unavailable, "%s is not running, so use another region: %w", r.dir.Self.Region, context.Cause(r.life))
}

// Status returns the region's view of the mesh.
func (r *Region) Status() wire.Status {
	settled, _ := r.fold.Progress().Heads.Totals()
	held, _ := r.journal.Heads().Totals()
	return wire.Status{
		Region: r.dir.Self.Region, Members: r.dir.Members, Peers: r.links.Peers(),
		UnsettledEvents: held - settled, WaitingFor: r.waitingFor(), Alarms: r.alarms.List(),
	}
}

// waitingFor names the peers that have not confirmed all that is held here, or
// that hold log time back.
func (r *Region) waitingFor() []string {
	held, waiting := r.journal.Heads(), []string{}
	for _, member := range r.dir.Members {
		head := held.OfRegion(member)
		unconfirmed := slices.ContainsFunc(held, func(h batch.Head) bool { return !head.Has(vclock.Dot{Origin: h.Origin, Seq: h.Work}) })
		silent := head.Stamp.Add(3*ingest.TickEvery) < held.Stamp() || head.Seq == 0
		if member != r.dir.Self.Region && (unconfirmed || silent) {
			waiting = append(waiting, member)
		}
	}
	return waiting
}

// Digest sums up all that has settled.
func (r *Region) Digest(ctx context.Context, after After) (wire.Digest, error) {
	if err := r.await(ctx, after, true); err != nil {
		return wire.Digest{}, err
	}
	mark := r.fold.Progress().Events
	return wire.Digest{Events: mark.Position, Digest: hex.EncodeToString(mark.Digest[:])}, nil
}
