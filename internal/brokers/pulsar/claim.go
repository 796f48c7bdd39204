package pulsar

import (
	"context"
	"fmt"
	"strings"
	"sync"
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
// lacks the one that takes over. So the name is the lock. Its holder also opens a non-durable
// subscription. A successor deletes that by force, which disconnects the holder and frees the name.
func (s *sink) claim(ctx context.Context, c cluster, partitions []string) error {
	evict := sync.OnceFunc(func() { s.evict(ctx, c, partitions[0]) })
	for _, partition := range partitions {
		err := whileTaken(ctx, func() error {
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
			} else if taken(err) {
				evict()
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("producing to %s: %w", partition, err)
		}
	}
	_, err := s.subscribeAsWriter(s.connection, partitions[0])
	return err
}

func taken(err error) bool { return err != nil && strings.Contains(err.Error(), "already connected") }

// whileTaken tries again, for up to requestTimeout, while another client holds the name.
func whileTaken(ctx context.Context, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for {
		err := try()
		if !taken(err) {
			return err
		}
		select {
		case <-time.After(claimEvery):
		case <-ctx.Done():
			return fmt.Errorf("an earlier writer holds the name until it stops or the broker drops it: %w", err)
		}
	}
}

// evict may fail: the holder also frees the name when it learns that it is no longer the leader.
func (s *sink) evict(ctx context.Context, c cluster, partition string) {
	conn, err := c.connect(ctx, func(conn *connection) error {
		consumer, err := s.subscribeAsWriter(conn, partition)
		if err != nil {
			return err
		}
		return consumer.UnsubscribeForce()
	})
	if err == nil {
		_ = conn.Close()
	}
}

func (s *sink) subscribeAsWriter(conn *connection, partition string) (pulsar.Consumer, error) {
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
