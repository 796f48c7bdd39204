package client

import (
	"context"
	"net/http"
	"time"
)

// Status is a region's view of the mesh.
type Status struct {
	Region  string   `json:"region"`
	Members []string `json:"members"`
	// Limited is set for a token with `streams`. Such a token is not shown counts of events,
	// the details of alarms, or anything about other streams.
	Limited bool `json:"limited,omitempty"`
	// Node and Leader are set in a cluster. Leader is absent while there is none.
	Node   string `json:"node,omitempty"`
	Leader string `json:"leader,omitempty"`
	// Epoch counts the changes of members, and Removing names those that this region has fenced.
	Epoch    uint16   `json:"epoch"`
	Removing []string `json:"removing,omitempty"`
	// Absences has the latest absence of each member that has had one.
	Absences []Absence `json:"absences,omitempty"`
	// Away names the members that settling goes on without.
	Away            []string `json:"away,omitempty"`
	Peers           []Peer   `json:"peers"`
	UnsettledEvents uint64   `json:"unsettled_events"`
	// TimeInQueueSeconds is the age of the oldest event that is held here and has not been folded.
	TimeInQueueSeconds float64 `json:"time_in_queue_seconds"`
	// EventsPerSecond is the rate at which this region has lately accepted events itself.
	EventsPerSecond float64 `json:"events_per_second"`
	// Behind lists the worst of the queues that are over their target, or have waited for long.
	// MoreBehind counts the rest of them.
	Behind     []Queue `json:"behind,omitempty"`
	MoreBehind int     `json:"more_behind,omitempty"`
	// WaitingFor names the members that keep events from settling.
	WaitingFor []string `json:"waiting_for"`
	Alarms     []Alarm  `json:"alarms"`
	// Computing lists the rules that have yet to catch up with history.
	Computing []Computation `json:"computing"`
	// Watermarks says where each window and join rule stands in event time.
	Watermarks []Watermark `json:"watermarks"`
	Versions   Versions    `json:"versions"`
	// OldestHold names what keeps the oldest part of this node's journal: "retention" while all is well,
	// or else a member, a sink, a replay or the like.
	OldestHold string `json:"oldest_hold,omitempty"`
	// Standby is set in a node that waits for a snapshot.
	Standby *Standby `json:"standby,omitempty"`
	// Stranded is set while this region holds stranded events that have not yet been published again and settled.
	Stranded *Stranded `json:"stranded,omitempty"`
	// Sources and Sinks are the region's topics in its brokers.
	Sources []Source `json:"sources,omitempty"`
	Sinks   []Sink   `json:"sinks,omitempty"`
	// Webhooks are those of the region's file.
	Webhooks []Webhook `json:"webhooks,omitempty"`
}

// Peer describes the link over which a region pulls from another.
type Peer struct {
	Region string `json:"region"`
	// State is up, catching-up or down.
	State      string  `json:"state"`
	LagEvents  uint64  `json:"lag_events"`
	LagSeconds float64 `json:"lag_seconds"`
	// CatchUpEventsPerSecond is the events taken in a second while the link is catching up.
	CatchUpEventsPerSecond float64 `json:"catch_up_events_per_second"`
	// SecondsLeft is how long catching up will take. It is absent unless the link is gaining on the peer.
	SecondsLeft *float64 `json:"seconds_left,omitempty"`
	// ReceivedBytes counts what has arrived from the peer since this node started.
	ReceivedBytes uint64 `json:"received_bytes"`
	// EventsPerSecond is the rate at which the peer's events have lately arrived.
	EventsPerSecond float64 `json:"events_per_second"`
	// Digest is how the peer's digests compare with this region's: agrees, differs or unknown.
	Digest string `json:"digest"`
	// DigestLagSeconds says how far "agrees" reaches: it is the age of the oldest event that has
	// settled here and has not been compared with the peer. It is absent if there is none.
	DigestLagSeconds float64 `json:"digest_lag_seconds,omitempty"`
}

// Alarm is a condition that needs an operator's attention.
type Alarm struct {
	// Code names the condition, such as link-down. Detail is for a person, and its wording may change.
	Code   string    `json:"code"`
	Since  time.Time `json:"since"`
	Detail string    `json:"detail"`
}

// Queue is a place where events wait.
type Queue struct {
	// Kind is source, link, fold, sink, consumer or group.
	Kind string `json:"kind"`
	// Stream is empty for a link or the fold as a whole. They are listed again for each stream with a target.
	Stream string `json:"stream"`
	// Name is a link's peer, the fold's region, a consumer's or a group's name, or BROKER:TOPIC. A group
	// of another region is NAME@REGION. No two queues of one kind and stream share it.
	Name string `json:"name"`
	// Region is a group's own, or the one where a consumer's cursor was last stored, if that is known.
	Region string `json:"region,omitempty"`
	// Filter says, for a person, which events a consumer or a group reads. It is empty for all.
	Filter string `json:"filter,omitempty"`
	// TimeInQueueSeconds is the age of the oldest event that has not been taken, or 0.
	TimeInQueueSeconds float64 `json:"time_in_queue_seconds"`
	// TargetSeconds and BreachRatio are set if the stream has a freshness target.
	TargetSeconds float64  `json:"target_seconds,omitempty"`
	BreachRatio   *float64 `json:"breach_ratio,omitempty"`
	// Why says, for a person, what keeps the events waiting.
	Why string `json:"why,omitempty"`
	// SecondsLeft is how long catching up will take. It is absent unless the queue is gaining.
	SecondsLeft *float64 `json:"seconds_left,omitempty"`
}

// Computation is a rule that is being computed over the retained history.
type Computation struct {
	// Rule is its place in the rules, such as "streams.orders".
	Rule string `json:"rule"`
	// Events counts what it has read so far, and Reached is the stamp of the last.
	Events  uint64    `json:"events"`
	Reached time.Time `json:"reached"`
}

// Standby describes a node that serves nothing until it has a peer's snapshot.
type Standby struct {
	// Reason says why it needs one, and Detail what it does or waits for.
	Reason string `json:"reason"`
	// State is waiting, refused, fetching or installing.
	State  string `json:"state"`
	Detail string `json:"detail"`
	// Rejoining is set once it has been told to replace its earlier member.
	Rejoining     bool  `json:"rejoining"`
	ReceivedBytes int64 `json:"received_bytes"`
	TotalBytes    int64 `json:"total_bytes"`
}

// Stranded is the progress of publishing again the events that a removed region did not ship to every member.
type Stranded struct {
	// Left counts the events that have been found and not yet dealt with.
	Left      uint64 `json:"left"`
	Published uint64 `json:"published"`
	// Reported counts those that go to sys.rejected instead.
	Reported uint64 `json:"reported"`
}

// Source describes a topic that is taken into a stream. It counts messages since the node began to lead.
type Source struct {
	// Broker is "pulsar" or "kafka".
	Broker string `json:"broker"`
	Topic  string `json:"topic"`
	Stream string `json:"stream"`
	// State is starting, up, catching-up, down, or waiting while the region takes no more.
	State      string `json:"state"`
	Accepted   uint64 `json:"accepted"`
	Duplicates uint64 `json:"duplicates"`
	// Skipped counts the output of sinks, and the copies that the broker's replication made.
	Skipped     uint64 `json:"skipped"`
	DeadLetters uint64 `json:"dead_letters"`
}

// Sink describes a stream that is copied to a topic. It counts like a Source.
type Sink struct {
	Broker string `json:"broker"`
	Topic  string `json:"topic"`
	Stream string `json:"stream"`
	// State is starting, up, catching-up, down, or blocked while its next event cannot be sent.
	State string `json:"state"`
	Sent  uint64 `json:"sent"`
	// Consumer is the name under which its cursor is kept.
	Consumer string `json:"consumer"`
}

// Webhook describes a stream that is posted to an endpoint. It counts like a Source.
type Webhook struct {
	Name   string `json:"name"`
	Stream string `json:"stream"`
	// Endpoint is the scheme, host and port of its URL.
	Endpoint string `json:"endpoint"`
	// State is starting, up, down while the endpoint is only probed, or blocked by the region itself.
	State string `json:"state"`
	// Delivered counts the posts that the endpoint took, and Failed the others.
	Delivered uint64 `json:"delivered"`
	Failed    uint64 `json:"failed"`
	// Group is the name of the group that it works for.
	Group string `json:"group"`
}

// Status returns the view of the first region that answers.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return do[Status](ctx, c, call{method: http.MethodGet, path: "/v1/status"}, func(s Status) bool { return s.Region != "" })
}
