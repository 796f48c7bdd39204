package config

import "replicator/internal/event/rows"

// The kinds of broker.
const (
	Pulsar = "pulsar"
	Kafka  = "kafka"
)

// Broker is the `pulsar` or the `kafka` section. Secrets stay in their files, which
// are read at each connection.
type Broker struct {
	// Kind is "pulsar" or "kafka".
	Kind string
	// Addresses is Pulsar's one URL, or Kafka's host:port list.
	Addresses []string
	// TokenFile is for Pulsar, and SASL for Kafka.
	TokenFile string
	SASL      *SASL
	TLS       *ClientTLS
	Sources   []Source
	Sinks     []Sink
}

// SASL is how a region signs in to Kafka.
type SASL struct {
	// Mechanism is "plain", "scram-sha-256" or "scram-sha-512".
	Mechanism, Username, PasswordFile string
}

// ClientTLS names PEM files. Without CA the system's roots are trusted; Cert and Key go together.
type ClientTLS struct {
	CA, Cert, Key string
}

// Source takes a topic into a stream.
type Source struct {
	Topic, Stream string
	// Subscription is Pulsar's subscription or Kafka's group. Empty means one named after the region and the stream.
	Subscription string
	// Partitions is empty for all of them.
	Partitions []int
	// DeadLetter is the stream for messages that cannot be taken. Empty means sys.rejected.
	DeadLetter string
	Mapping    rows.Mapping
}

// Sink copies a stream to a topic.
type Sink struct {
	Stream, Topic string
	// Settled is `order: settled`, and Home is `scope: home`.
	Settled, Home bool
}
