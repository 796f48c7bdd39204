package metrics

import (
	"slices"
	"strings"
	"time"

	"replicator/internal/api/requests"
	"replicator/internal/base/tally"
	"replicator/internal/base/wire"
)

var (
	members      = gauge("members", "Regions in the mesh.")
	unsettled    = gauge("unsettled_events", "Events that are held here and have yet to settle.")
	logTime      = gauge("log_time_timestamp_seconds", "The stamp that the fold has reached.")
	computing    = gauge("computing_rules", "Rules that are still reading history.")
	journalBytes = gauge("journal_size_bytes", "The size of the journal.")
	shareRoom    = gauge("disk_share_free_bytes", "How much more may be published here before the disk share refuses it.")

	watermark       = gauge("watermark_timestamp_seconds", "Where a window or join stands in event time.", "rule")
	memberWatermark = gauge("member_watermark_timestamp_seconds", "Where a member stands in event time for a window or join.", "rule", "member")
	memberIdle      = gauge("member_idle", "Whether a watermark goes on without a member.", "rule", "member")

	linkState      = gauge("link_state", "1 for the state of the link from a peer, and 0 for the others.", "peer", "state")
	linkLagEvents  = gauge("link_lag_events", "Events that a peer has announced and that are not held here.", "peer")
	linkLagSeconds = gauge("link_lag_seconds", "How far behind a peer this region is, or how long it has not heard it.", "peer")
	linkReceived   = counter("link_received_bytes_total", "Bytes that have arrived from a peer.", "peer")

	sourceState    = gauge("source_state", "Sources of a topic and stream that are in a state.", "broker", "topic", "stream", "state")
	sourceMessages = counter("source_messages_total", "Messages that a source has taken, by what became of them.", "broker", "topic", "stream", "outcome")
	sinkState      = gauge("sink_state", "Sinks of a stream and topic that are in a state.", "broker", "topic", "stream", "state")
	sinkMessages   = counter("sink_messages_total", "Messages that a sink has sent.", "broker", "topic", "stream")

	webhookState = gauge("webhook_state", "1 for the state of a webhook, and 0 for the others.", "webhook", "stream", "state")
	webhookPosts = counter("webhook_posts_total", "Posts that a webhook has made, by what became of them.", "webhook", "stream", "outcome")
)

var (
	linkStates    = []string{wire.PeerUp, wire.PeerCatchingUp, wire.PeerDown}
	sourceStates  = []string{wire.BridgeStarting, wire.BridgeUp, wire.BridgeCatchingUp, wire.BridgeDown, wire.BridgeWaiting}
	sinkStates    = []string{wire.BridgeStarting, wire.BridgeUp, wire.BridgeCatchingUp, wire.BridgeDown, wire.BridgeBlocked}
	webhookStates = []string{wire.BridgeStarting, wire.BridgeUp, wire.BridgeDown, wire.BridgeBlocked}
)

func (s *scrape) addVitals(v requests.Vitals) {
	s.add(members, float64(len(v.Members)))
	s.addAbsences(v)
	s.add(unsettled, float64(v.UnsettledEvents))
	s.add(computing, float64(len(v.Computing)))
	s.add(journalBytes, float64(v.JournalBytes))
	if v.LogTime > 0 {
		s.addTime(logTime, new(v.LogTime.Time()))
	}
	s.addWatermarks(v.Watermarks)
	// A follower runs none of the rest, and would show its links as down.
	if v.Follows {
		return
	}
	if v.Room != nil {
		s.add(shareRoom, float64(*v.Room))
	}
	for _, p := range v.Peers {
		s.addState(linkState, p.State, linkStates, p.Region)
		s.add(linkLagEvents, float64(p.LagEvents), p.Region)
		s.add(linkLagSeconds, p.LagSeconds, p.Region)
		s.add(linkReceived, float64(p.ReceivedBytes), p.Region)
	}
	for _, t := range v.Sources {
		s.addState(sourceState, t.State, sourceStates, t.Broker, t.Topic, t.Stream)
		for outcome, n := range map[string]uint64{"accepted": t.Accepted, "duplicate": t.Duplicates, "skipped": t.Skipped, "dead-letter": t.DeadLetters} {
			s.add(sourceMessages, float64(n), t.Broker, t.Topic, t.Stream, outcome)
		}
	}
	for _, t := range v.Sinks {
		s.addState(sinkState, t.State, sinkStates, t.Broker, t.Topic, t.Stream)
		s.add(sinkMessages, float64(t.Sent), t.Broker, t.Topic, t.Stream)
	}
	for _, w := range v.Webhooks {
		s.addState(webhookState, w.State, webhookStates, w.Name, w.Stream)
		s.add(webhookPosts, float64(w.Delivered), w.Name, w.Stream, "delivered")
		s.add(webhookPosts, float64(w.Failed), w.Name, w.Stream, "failed")
	}
}

// addWatermarks keeps those that are furthest behind.
func (s *scrape) addWatermarks(all []wire.Watermark) {
	at := func(w wire.Watermark) (t time.Time) {
		if w.Watermark != nil {
			t = *w.Watermark
		}
		return t
	}
	for _, w := range first(tally.MaxNames, all, func(a, b wire.Watermark) int { return at(a).Compare(at(b)) }) {
		// A window and a join cannot share a name, and sys.late has it without the section.
		_, rule, _ := strings.Cut(w.Rule, ".")
		s.addTime(watermark, w.Watermark, rule)
		for _, m := range w.Members {
			s.addTime(memberWatermark, m.Watermark, rule, m.Region)
			s.add(memberIdle, oneIf(m.Idle), rule, m.Region)
		}
	}
}

func (s *scrape) addTime(f family, t *time.Time, labels ...string) {
	if t != nil {
		s.add(f, float64(t.UnixMilli())/1000, labels...)
	}
}

// first returns the first n in an order, and leaves all as it is.
func first[T any](n int, all []T, order func(a, b T) int) []T {
	if len(all) <= n {
		return all
	}
	return slices.SortedStableFunc(slices.Values(all), order)[:n]
}
