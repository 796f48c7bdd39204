package brokers

import (
	"context"
	"errors"
	"time"
)

// Message is what every broker can carry.
type Message struct {
	// Key and Payload are nil if the message has none, which differs from empty.
	Key, Payload []byte
	// Properties are Kafka's headers in their order, or Pulsar's properties by name.
	Properties []Property
	// Time is the event time, or zero if it has none.
	Time time.Time
}

// Property is one header. Its name may repeat, and its value may be nil.
type Property struct {
	Name  string
	Value []byte
}

// Delivery is a message that a source has fetched.
type Delivery struct {
	Message
	// Place says where it is stored, for people to read: topic, partition and offset.
	Place string
	// Identity is the same each time that the message is delivered. No other message
	// has it: not in a topic that was deleted and created again, and not in another broker.
	Identity string
	// Stored is when it was published to the broker.
	Stored time.Time
	// Copied is set if the broker's own replication brought it from another cluster.
	Copied bool
}

// Subscription names what a source reads. A new one starts at the oldest message.
type Subscription struct {
	Topic, Name string
	// Partitions is empty for all of them, those added later too.
	Partitions []int
}

// Source is an open subscription. Fetch and Ack belong to one goroutine.
type Source interface {
	// Fetch waits for messages, and returns up to about maxBytes of them, each
	// partition's in order. With none, it returns once ctx ends, without an error.
	Fetch(ctx context.Context, maxBytes int) ([]Delivery, error)
	// Ack tells the broker that all that has been fetched is safe. It need not wait:
	// a lost acknowledgement only delivers messages again.
	Ack(context.Context) error
	// End asks the broker where the partitions end now. The function that it returns
	// reports whether all before that has been fetched. An error means that the broker
	// cannot be reached. Both may be called from any goroutine.
	End(context.Context) (reached func() bool, err error)
	Close() error
}

// Producer names what a sink writes.
type Producer struct {
	Topic string
	// Name is the same after a crash or a change of leader, and fences the earlier writer.
	Name string
}

// Sink is an open producer. It belongs to one goroutine.
type Sink interface {
	// Cursor returns the cursor of the last Send that the broker has stored whole under
	// this producer's name, or "" if it cannot tell.
	Cursor() string
	// Send returns once the broker has stored the messages, each key's in order. The
	// cursor is the caller's place after them.
	Send(ctx context.Context, messages []Message, cursor string) error
	// Ping stores nothing. An error means that the broker or the topic cannot be reached.
	Ping(context.Context) error
	Close() error
}

// ErrTooLarge is wrapped by a Send that failed because the broker takes no message of some size.
var ErrTooLarge = errors.New("the message is too large for the broker")

// ErrLost is wrapped by the one Subscribe that finds its place gone from the broker.
var ErrLost = errors.New("messages may be lost")

// Broker is one configured cluster. It connects only when something is opened.
type Broker interface {
	// String names it for alarms, without a secret.
	String() string
	Subscribe(context.Context, Subscription) (Source, error)
	Produce(context.Context, Producer) (Sink, error)
}
