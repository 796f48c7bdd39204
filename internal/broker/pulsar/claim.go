package pulsar

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

const (
	batchBytes, batchMessages = 128 << 10, 1000
	pendingMessages           = 10_000
	claimEvery                = 50 * time.Millisecond
)

// claim opens a producer under the sink's name on each partition.
//
// Pulsar's exclusive access modes would lock out the topic's other producers, and the client
// lacks the one that takes over. So the name is the lock. Its holder also joins a subscription
// that stores nothing, and lets go when a successor has the broker throw it out of that.
func (s *sink) claim(ctx context.Context, c cluster, partitions []string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for evicted := false; len(s.producers) < len(partitions); {
		partition := partitions[len(s.producers)]
		producer, err := s.client.CreateProducer(pulsar.ProducerOptions{
			Topic:                   partition,
			Name:                    s.name,
			SendTimeout:             -1,
			MaxPendingMessages:      pendingMessages,
			BatchingMaxSize:         batchBytes,
			BatchingMaxMessages:     batchMessages,
			BatchingMaxPublishDelay: 100 * time.Millisecond,
			MaxReconnectToBroker:    &never,
		})
		if err == nil {
			s.producers = append(s.producers, producer)
			continue
		}
		if !strings.Contains(err.Error(), "already connected") {
			return fmt.Errorf("producing to %s: %w", partition, err)
		}
		if !evicted {
			evicted = true
			s.evict(ctx, c, partitions[0])
		}
		select {
		case <-time.After(claimEvery):
		case <-ctx.Done():
			return fmt.Errorf("an earlier writer called %s holds %s until it stops or the broker drops it", s.name, partition)
		}
	}
	_, err := s.join(s.connection, partitions[0])
	return err
}

// evict may fail: the holder also lets go when it learns that it is no longer the leader.
func (s *sink) evict(ctx context.Context, c cluster, partition string) {
	conn, err := c.connect(ctx, func(conn *connection) error {
		consumer, err := s.join(conn, partition)
		if err != nil {
			return err
		}
		return consumer.UnsubscribeForce()
	})
	if err == nil {
		_ = conn.Close()
	}
}

func (s *sink) join(conn *connection, partition string) (pulsar.Consumer, error) {
	consumer, err := conn.client.Subscribe(pulsar.ConsumerOptions{
		Topic:                partition,
		SubscriptionName:     s.name + "-writer",
		SubscriptionMode:     pulsar.NonDurable,
		Type:                 pulsar.Failover,
		ReceiverQueueSize:    1,
		MaxReconnectToBroker: &never,
	})
	if err != nil {
		return nil, fmt.Errorf("subscribing to %s, which a sink must be allowed to: %w", partition, err)
	}
	return consumer, nil
}
