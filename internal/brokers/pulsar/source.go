package pulsar

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"replicator/internal/brokers"
)

const (
	sourcePrefetch = 1000
	// discoverEvery is how often Fetch looks for new partitions. End always does.
	discoverEvery = time.Minute
	// messageOverhead counts toward maxBytes, so that empty messages fill a fetch too.
	messageOverhead = 64
)

type source struct {
	*connection
	*subscription
	wanted     brokers.Subscription
	discovered time.Time
	unacked    map[pulsar.Consumer]pulsar.MessageID
}

func (c cluster) Subscribe(ctx context.Context, wanted brokers.Subscription) (brokers.Source, error) {
	s := &source{wanted: wanted, discovered: time.Now(), unacked: map[pulsar.Consumer]pulsar.MessageID{}}
	_, err := c.connect(ctx, func(conn *connection) error {
		s.connection = conn
		s.subscription = newSubscription(conn, wanted.Name, pulsar.SubscriptionPositionEarliest, sourcePrefetch)
		return s.discover()
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *source) discover() error {
	all, err := s.client.TopicPartitions(s.wanted.Topic)
	if err != nil {
		return fmt.Errorf("looking up %s: %w", s.wanted.Topic, err)
	}
	if len(s.wanted.Partitions) == 0 {
		return s.extend(all)
	}
	var chosen []string
	for _, number := range slices.Compact(slices.Sorted(slices.Values(s.wanted.Partitions))) {
		if number < 0 || number >= len(all) {
			return fmt.Errorf("%s has no partition %d; choose partitions from 0 to %d", s.wanted.Topic, number, len(all)-1)
		}
		chosen = append(chosen, all[number])
	}
	return s.extend(chosen)
}

func (s *source) Fetch(ctx context.Context, maxBytes int) ([]brokers.Delivery, error) {
	if time.Since(s.discovered) > discoverEvery {
		s.discovered = time.Now()
		if err := s.call(ctx, s.discover); err != nil && ctx.Err() == nil {
			return nil, err
		}
	}
	var m pulsar.ConsumerMessage
	select {
	case m = <-s.messages:
	case <-ctx.Done():
		return nil, nil
	case <-s.life.Done():
		return nil, context.Cause(s.life)
	}
	deliveries := make([]brokers.Delivery, 0, 1+len(s.messages))
	for {
		d := delivery(m.Message)
		deliveries = append(deliveries, d)
		s.took(m)
		s.unacked[m.Consumer] = m.ID()
		maxBytes -= size(d.Message)
		if maxBytes <= 0 {
			return deliveries, nil
		}
		select {
		case m = <-s.messages:
		default:
			return deliveries, nil
		}
	}
}

func size(m brokers.Message) int {
	total := messageOverhead + len(m.Key) + len(m.Payload)
	for _, p := range m.Properties {
		total += len(p.Name) + len(p.Value)
	}
	return total
}

// Ack leaves a batch that has been fetched only in part to be delivered again whole.
func (s *source) Ack(ctx context.Context) error {
	unacked := s.unacked
	s.unacked = map[pulsar.Consumer]pulsar.MessageID{}
	return s.call(ctx, func() error {
		for consumer, id := range unacked {
			if err := consumer.AckIDCumulative(id); err != nil {
				return fmt.Errorf("acknowledging in %s: %w", s.wanted.Topic, err)
			}
		}
		return nil
	})
}

func (s *source) End(ctx context.Context) (func() bool, error) {
	var reached func() bool
	err := s.call(ctx, func() (err error) {
		err = s.discover()
		if err == nil {
			reached, err = s.end()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return reached, nil
}
