package wire

// The states of a Source or a Sink.
const (
	// BridgeStarting has not reached its broker yet, or is on a node that does not lead.
	BridgeStarting   = "starting"
	BridgeUp         = "up"
	BridgeCatchingUp = "catching-up"
	BridgeDown       = "down"
	// BridgeWaiting is a source whose region takes no more.
	BridgeWaiting = "waiting"
	// BridgeBlocked is a sink whose next event cannot be sent.
	BridgeBlocked = "blocked"
)

// Source describes a topic that is taken into a stream. It counts messages since the node began to lead.
type Source struct {
	// Broker is "pulsar" or "kafka".
	Broker     string `json:"broker"`
	Topic      string `json:"topic"`
	Stream     string `json:"stream"`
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
	State  string `json:"state"`
	Sent   uint64 `json:"sent"`
	// Consumer is the name under which its cursor is kept.
	Consumer string `json:"consumer"`
}
