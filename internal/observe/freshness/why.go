package freshness

import (
	"fmt"
	"strings"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/units"
	"replicator/internal/base/wire"
	"replicator/internal/journal"
	"replicator/internal/journal/consumers"
)

// A reason names no other stream and no count, since a limited token may read it.

func whyOfLink(p wire.Peer) string {
	switch {
	case p.LagSeconds == 0:
		return ""
	case p.State == wire.PeerDown:
		return p.Region + " cannot be heard"
	case p.State == wire.PeerCatchingUp:
		return "the link is catching up"
	}
	return "what " + p.Region + " has sent has yet to arrive"
}

// whyOfFold explains why the oldest event of a queue has yet to be folded.
func (m *Meter) whyOfFold(oldest front) string {
	if m.paused {
		return "the fold waits for room on the disk; see the alarm " + string(alarm.FoldPaused)
	}
	why := "the fold is working through its backlog"
	if len(m.waitingFor) > 0 {
		why = "settling waits for " + strings.Join(m.waitingFor, ", ")
	}
	// Such an event is as old as the outage, however promptly the others' events settle.
	if region := oldest.origin.Region; m.isMissing(region) {
		return "what " + region + " took while it was away settles late; " + why
	}
	return why
}

func (m *Meter) isMissing(region string) bool {
	_, missing := m.progress.Presence.Missing.Named(region)
	return missing
}

func (m *Meter) whyOfReader(r *reader) string {
	switch {
	case r.oldest.trimmed && r.kind != wire.QueueGroup:
		return "events that it has not read have passed retention; set its cursor anew, or delete it"
	case r.state == wire.BridgeDown:
		return "the broker cannot be heard"
	case r.state == wire.BridgeStarting:
		return "it has not reached its broker yet"
	case r.state == wire.BridgeWaiting:
		return "the region takes no more events"
	case r.state == wire.BridgeBlocked:
		return "its next event cannot be sent"
	case r.kind == wire.QueueSource:
		return "it is reading the topic's backlog"
	case r.cursor.Order == journal.Settled && !r.oldest.judged:
		return m.whyOfFold(r.oldest)
	case r.kind == wire.QueueSink:
		return "it is sending its backlog"
	case r.kind == wire.QueueGroup:
		return "its workers in " + r.region + " have yet to acknowledge its events"
	case r.set.Place.Stamp == 0:
		return "its cursor has not been set since this node started"
	}
	return fmt.Sprintf("its cursor was last set %s ago, in %s", formatSeconds(age(m.now, r.set.Place.Stamp)), r.set.Place.Origin.Region)
}

// describeFilter leaves out the streams that a limited token's reader is about.
func describeFilter(f consumers.Filter) string {
	var parts []string
	if len(f.Types) > 0 {
		parts = append(parts, "types="+strings.Join(f.Types, ","))
	}
	if f.Shards > 1 {
		parts = append(parts, fmt.Sprintf("shard=%d/%d", f.Shard, f.Shards))
	}
	if f.Home != "" {
		parts = append(parts, "scope=home")
	}
	return strings.Join(parts, " ")
}

func formatSeconds(seconds float64) string {
	return units.FormatAge(time.Duration(seconds * float64(time.Second)))
}

func (m *Meter) describeBreach(q wire.Queue) string {
	what, outlook := q.Kind+" "+q.Name, "it is not gaining"
	switch q.Kind {
	case wire.QueueLink:
		what = "the link from " + q.Name
	case wire.QueueFold:
		what = "the fold"
	}
	if q.SecondsLeft != nil {
		outlook = "it will have caught up in about " + formatSeconds(*q.SecondsLeft)
	}
	return fmt.Sprintf("%s is stale in %s: %s is %s behind, %.1f times the target of %s: %s; %s",
		q.Stream, m.opts.Region, what, formatSeconds(q.TimeInQueueSeconds), *q.BreachRatio, formatSeconds(q.TargetSeconds), q.Why, outlook)
}
