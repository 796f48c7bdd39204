package api

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"replicator/internal/api/access"
	"replicator/internal/base/alarm"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed"
)

// readAs reads what the caller may see of a stream.
func (s *server) readAs(ctx context.Context, req feed.Query) (feed.Page, error) {
	if c := access.CallerOf(ctx); slices.Contains(sharedStreams, req.Stream) && !c.Unlimited() {
		req.About, req.Consumer = func(stream string) bool { return c.Has(stream) }, consumerFor(ctx, req.Stream, req.Consumer)
	}
	page, err := s.region.Feeds.Read(ctx, req)
	if refusal := s.checkStream(ctx, req.Stream); refusal != nil {
		return feed.Page{}, refusal
	}
	return page, err
}

// consumerFor returns the name under which a caller's consumer is kept. In a shared
// stream, a limited token's cursor passes over the events of others, so each set
// of streams has its own names.
func consumerFor(ctx context.Context, stream, name string) string {
	c := access.CallerOf(ctx)
	if c.Unlimited() || !slices.Contains(sharedStreams, stream) || event.CheckName("consumer", name) != nil {
		return name
	}
	sum := sha256.Sum256([]byte(name + " " + strings.Join(c.Streams, " ")))
	return fmt.Sprintf("%.30s_%x", name, sum[:16])
}

// meshAlarms are the alarms that reveal nothing about any one stream.
var meshAlarms = []alarm.Code{
	alarm.LinkDown, alarm.LinkRefused, alarm.NeverCatchesUp, alarm.MemberAway, alarm.RemovalBlocked, alarm.Removed, alarm.Standby, alarm.SplitMesh,
	alarm.NoLeader, alarm.NodeDown, alarm.ClockSkew, alarm.NotSettling, alarm.DiskLow, alarm.DiskShare, alarm.FoldPaused, alarm.DiskStalled,
	alarm.StateRebuilt, alarm.DigestMismatch, alarm.CertificateExpiry, alarm.ReloadFailed, alarm.StrandedDamaged, alarm.StrandedOld,
}

// limitedStatus copies what a limited token may know, so a new field is hidden until it is named here.
func limitedStatus(all wire.Status, sees func(stream string) bool) wire.Status {
	part := wire.Status{
		Limited: true, Region: all.Region, Members: all.Members, Node: all.Node, Leader: all.Leader,
		Epoch: all.Epoch, Removing: all.Removing, Away: all.Away, WaitingFor: all.WaitingFor, Versions: all.Versions,
		Computing:  seen(all.Computing, func(c wire.Computation) bool { return sees(ruleStream(c.Rule)) }),
		Watermarks: seen(all.Watermarks, func(w wire.Watermark) bool { return sees(ruleStream(w.Rule)) }),
		Sources:    seen(all.Sources, func(s wire.Source) bool { return sees(s.Stream) }),
		Sinks:      seen(all.Sinks, func(s wire.Sink) bool { return sees(s.Stream) }),
		Webhooks:   seen(all.Webhooks, func(w wire.Webhook) bool { return sees(w.Stream) }),
	}
	for _, p := range all.Peers {
		part.Peers = append(part.Peers, wire.Peer{Region: p.Region, State: p.State, LagSeconds: p.LagSeconds})
	}
	for _, a := range all.Absences {
		part.Absences = append(part.Absences, wire.Absence{Region: a.Region, Since: a.Since, Until: a.Until, Held: a.Held})
	}
	for _, a := range all.Alarms {
		if slices.Contains(meshAlarms, alarm.Code(a.Code)) {
			part.Alarms = append(part.Alarms, wire.Alarm{Code: a.Code, Since: a.Since, Detail: "a token without `streams` is told the details"})
		}
	}
	if all.Standby != nil {
		part.Standby = &wire.Standby{State: all.Standby.State, Rejoining: all.Standby.Rejoining}
	}
	return part
}

func seen[T any](all []T, sees func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !sees(item) })
}
