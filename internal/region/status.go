package region

import (
	"cmp"
	"context"
	"encoding/hex"
	"slices"
	"time"

	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/ingest"
	"replicator/internal/mesh/digests"
	"replicator/vclock"
)

// Ready returns an error if the region cannot take publishes.
func (r *Region) Ready() error {
	return cmp.Or(r.running(), r.checkCluster(), r.checkWriter())
}

func (r *Region) checkWriter() error { return cmp.Or(r.checkMember(), r.writer.CheckStall()) }

func (r *Region) running() error {
	if r.life.Err() == nil {
		return nil
	}
	return problem.New(problem.Unavailable, "%s is not running, so use another region: %w", r.dir.Self.Region, context.Cause(r.life))
}

// Status returns the region's view of the mesh.
func (r *Region) Status() wire.Status {
	_ = r.writer.CheckStall() // for its alarm
	progress, computing := r.fold.Progress(), []wire.Computation{}
	for _, c := range progress.Computing {
		computing = append(computing, wire.Computation{Rule: c.Rule, Events: c.Events, Reached: c.Reached.Time()})
	}
	watermarks := []wire.Watermark{}
	for _, w := range r.fold.Watermarks() {
		watermarks = append(watermarks, r.describeWatermark(w))
	}
	settled, _ := progress.Heads.Totals()
	held, _ := r.journal.Heads().Totals()
	return r.withCluster(r.withFreshness(wire.Status{
		Region: r.dir.Self.Region, Epoch: progress.Roster.Epoch, Members: progress.Roster.Members.Regions(),
		Removing: progress.Roster.Members.Meet(r.links.Fenced()).Regions(), Standby: r.standby(), Peers: r.links.Peers(), Versions: r.describeVersions(),
		UnsettledEvents: held - settled, WaitingFor: r.waitingFor(), Alarms: r.alarms.List(r.seams.Alarms.List()...), Computing: computing, Watermarks: watermarks,
		Stranded: r.salvage.Status(), Sources: r.bridge.Sources(), Sinks: r.bridge.Sinks(),
	}))
}

// waitingFor names the peers that have not confirmed all that is held here, or
// that hold log time back.
func (r *Region) waitingFor() []string {
	held, waiting := r.journal.Heads(), []string{}
	for _, m := range r.awaited() {
		head := held.OfMember(m)
		unconfirmed := slices.ContainsFunc(held, func(h batch.Head) bool { return !head.Has(vclock.Dot{Origin: h.Origin, Seq: h.Work}) })
		if m.Region != r.Name() && (unconfirmed || isSilent(held, m)) {
			waiting = append(waiting, m.Region)
		}
	}
	return waiting
}

// silentPeers names the peers that hold log time back.
func (r *Region) silentPeers() []string {
	held := r.journal.Heads()
	return slices.DeleteFunc(slices.Clone(r.awaited()), func(m member.Member) bool { return m.Region == r.Name() || !isSilent(held, m) }).Regions()
}

func isSilent(held batch.Heads, m member.Member) bool {
	head := held.OfMember(m)
	return head.Seq == 0 || head.Stamp.Add(3*ingest.TickEvery) < held.Stamp()
}

// Digest sums up all that has settled.
func (r *Region) Digest(ctx context.Context, after After) (wire.Digest, error) {
	if err := r.await(ctx, after, true); err != nil {
		return wire.Digest{}, err
	}
	return digestOf(r.fold.Progress().Events), nil
}

// Digests sums up each derived stream.
func (r *Region) Digests(ctx context.Context, after After) (wire.Digests, error) {
	all := wire.Digests{Streams: map[string]wire.Digest{}}
	if err := r.await(ctx, after, true); err != nil {
		return all, err
	}
	return all, r.watch(r.fold.View(func(v fold.View) error {
		for _, mark := range v.Derived.Digests() {
			all.Streams[mark.Name] = digestOf(mark)
		}
		return nil
	}))
}

func digestOf(mark digests.Digest) wire.Digest {
	return wire.Digest{Events: mark.Position, Digest: hex.EncodeToString(mark.Sum[:])}
}

func timeOfStamp(s vclock.Stamp) *time.Time {
	if s == 0 {
		return nil
	}
	return new(s.Time())
}
