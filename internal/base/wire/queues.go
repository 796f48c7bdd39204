package wire

import "time"

// The kinds of Queue.
const (
	QueueLink     = "link"
	QueueFold     = "fold"
	QueueSource   = "source"
	QueueSink     = "sink"
	QueueConsumer = "consumer"
	QueueGroup    = "group"
)

// QueueKinds lists the kinds in the order in which an event meets them.
var QueueKinds = []string{QueueSource, QueueLink, QueueFold, QueueSink, QueueConsumer, QueueGroup}

// MaxConsumerTypes bounds the bytes of the types that a consumer keeps, with their commas.
const MaxConsumerTypes = 4 << 10

// QueueSeenBy returns what a caller may know of a queue. One who does not see the stream ""
// is limited to some streams, and is not told of the others' backlog in the fold or a link.
func QueueSeenBy(q Queue, sees func(stream string) bool) (_ Queue, visible bool) {
	if q.Kind != QueueLink || sees("") {
		return q, sees(q.Stream)
	}
	q.SecondsLeft = nil
	return q, q.Stream == "" || sees(q.Stream)
}

// Stream says how fresh a stream is in one region.
type Stream struct {
	Name    string `json:"name"`
	Derived bool   `json:"derived"`
	Keyed   bool   `json:"keyed"`
	// Latest is the stamp of its newest event. It is absent if none is retained.
	Latest *time.Time `json:"latest,omitempty"`
	// TargetSeconds is its freshness target, as in a Queue.
	TargetSeconds float64 `json:"target_seconds,omitempty"`
	// TimeInQueueSeconds is the worst of its sources, sinks, consumers and groups, the links and the fold.
	TimeInQueueSeconds float64  `json:"time_in_queue_seconds"`
	BreachRatio        *float64 `json:"breach_ratio,omitempty"`
	Consumers          int      `json:"consumers"`
	// Groups counts those of all regions.
	Groups int `json:"groups"`
}

// Streams is a page of streams, by name.
type Streams struct {
	Streams []Stream `json:"streams"`
	Next    string   `json:"next"`
}
