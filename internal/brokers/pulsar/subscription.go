package pulsar

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"
)

// position orders the messages of one partition.
type position struct {
	ledger, entry int64
	index         int32
}

func positionOf(id pulsar.MessageID) position {
	return position{id.LedgerID(), id.EntryID(), max(id.BatchIdx(), 0)}
}

func (p position) before(q position) bool {
	return cmp.Or(cmp.Compare(p.ledger, q.ledger), cmp.Compare(p.entry, q.entry), cmp.Compare(p.index, q.index)) < 0
}

// partitionEnd is a partition's last entry, and whether the subscription has acknowledged it.
type partitionEnd struct {
	last  position
	acked bool
}

// subscription is a consumer for each of some partitions, which all feed one channel.
type subscription struct {
	conn     *connection
	options  pulsar.ConsumerOptions
	messages chan pulsar.ConsumerMessage

	// asking is held while consumers are added or asked for their ends.
	asking    sync.Mutex
	consumers []pulsar.Consumer

	mu    sync.Mutex
	taken map[pulsar.Consumer]position
}

// newSubscription fetches ahead by prefetch messages for each partition, and four times as many for all.
// One Fetch returns what has been prefetched, so this also sets how many messages share a write to the journal.
func newSubscription(conn *connection, name string, from pulsar.SubscriptionInitialPosition, prefetch int) *subscription {
	messages := make(chan pulsar.ConsumerMessage, 4*prefetch)
	return &subscription{conn: conn, messages: messages, taken: map[pulsar.Consumer]position{}, options: pulsar.ConsumerOptions{
		SubscriptionName:            name,
		Type:                        pulsar.Exclusive,
		SubscriptionInitialPosition: from,
		MessageChannel:              messages,
		ReceiverQueueSize:           prefetch,
		AckGroupingOptions:          &pulsar.AckGroupingOptions{MaxSize: 1},
		MaxReconnectToBroker:        &never,
	}}
}

// extend subscribes to those of the partitions that come after the ones it has.
func (s *subscription) extend(partitions []string) error {
	s.asking.Lock()
	defer s.asking.Unlock()
	for len(s.consumers) < len(partitions) && s.conn.life.Err() == nil {
		options := s.options
		options.Topic = partitions[len(s.consumers)]
		consumer, err := s.conn.client.Subscribe(options)
		if err != nil {
			return fmt.Errorf("subscribing to %s as %s: %w", options.Topic, options.SubscriptionName, err)
		}
		s.consumers = append(s.consumers, consumer)
	}
	return s.conn.life.Err()
}

// took records that a message from the channel has been handed on.
func (s *subscription) took(m pulsar.ConsumerMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken[m.Consumer] = positionOf(m.ID())
}

// end returns a function that reports whether all that the partitions hold now has been taken.
func (s *subscription) end() (func() bool, error) {
	s.asking.Lock()
	defer s.asking.Unlock()
	awaited := map[pulsar.Consumer]position{}
	for _, consumer := range s.consumers {
		s.conn.lastEnd.Store(nil)
		ids, err := consumer.GetLastMessageIDs()
		if err != nil {
			return nil, fmt.Errorf("asking where the topic ends: %w", err)
		}
		end := s.conn.lastEnd.Load()
		if end == nil || len(ids) != 1 {
			return nil, errors.New("the client did not show where the subscription stands")
		}
		if end.last.entry >= 0 && !end.acked {
			awaited[consumer] = positionOf(ids[0])
		}
	}
	return func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		for consumer, last := range awaited {
			if taken, ok := s.taken[consumer]; !ok || taken.before(last) {
				return false
			}
		}
		return true
	}, nil
}
