package wire

// The kinds of a FlowNode.
const (
	FlowSource    = "source"
	FlowStream    = "stream"
	FlowWindow    = "window"
	FlowJoin      = "join"
	FlowSaga      = "saga"
	FlowConflicts = "conflicts"
	FlowSink      = "sink"
	FlowWebhook   = "webhook"
)

// Flow is the way from a region's sources, through streams and the rules in force, to its sinks and webhooks.
// It can have cycles: a saga sends commands to a stream, and reads the answers from it.
type Flow struct {
	Nodes []FlowNode `json:"nodes"`
	Edges []FlowEdge `json:"edges"`
}

// FlowNode is a topic, a stream, a rule or a webhook.
type FlowNode struct {
	// ID is unique within a Flow, and begins with the kind and a colon.
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Name is that of the topic, the stream, the rule or the webhook. A conflict policy has the name of its stream.
	Name string `json:"name"`
	// Detail is the broker of a topic, the endpoint of a webhook, or the name of a conflict policy.
	Detail string `json:"detail,omitempty"`
	// Derived marks a stream that the replicator writes.
	Derived bool `json:"derived,omitempty"`
}

// FlowEdge says that events pass from one node to another.
type FlowEdge struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Label says what passes, such as "left", "start", "commands" or "answers", where that is not plain.
	Label string `json:"label,omitempty"`
}
