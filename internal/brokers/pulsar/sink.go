package pulsar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"replicator/internal/brokers"
)

const (
	sendTimeout = 30 * time.Second
	// sinkPrefetch is small, since a sink reads only while it opens.
	sinkPrefetch = 100
)

type sink struct {
	*connection
	name      string
	producers []pulsar.Producer
	history   *subscription

	cursor string
	// number is that of the next Send.
	number uint64
	tail   tail

	mu sync.Mutex
	// stored is each partition's last message that history has not acknowledged.
	stored map[int]pulsar.MessageID
}

func (c cluster) Produce(ctx context.Context, wanted brokers.Producer) (brokers.Sink, error) {
	s := &sink{name: wanted.Name, tail: tail{}, stored: map[int]pulsar.MessageID{}}
	_, err := c.connect(ctx, func(conn *connection) error {
		s.connection = conn
		partitions, err := conn.client.TopicPartitions(wanted.Topic)
		if err != nil {
			return fmt.Errorf("looking up %s: %w", wanted.Topic, err)
		}
		if err := s.claim(ctx, c, partitions); err != nil {
			return err
		}
		s.history = newSubscription(conn, s.name, pulsar.SubscriptionPositionLatest, sinkPrefetch)
		// The earlier writer may still be closing its consumers.
		if err := whileTaken(ctx, func() error { return s.history.extend(partitions) }); err != nil {
			return err
		}
		return s.resume(ctx)
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *sink) Cursor() string { return s.cursor }

// Ping asks the owner of one partition. The loss of any other ends the connection.
func (s *sink) Ping(ctx context.Context) error {
	return s.call(ctx, func() error {
		if _, err := s.history.consumers[0].GetLastMessageIDs(); err != nil {
			return fmt.Errorf("asking where the topic ends: %w", err)
		}
		return nil
	})
}

func (s *sink) Send(ctx context.Context, messages []brokers.Message, cursor string) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	var wroteCursor bool
	err := s.call(ctx, func() (err error) {
		wroteCursor, err = s.send(ctx, messages, cursor)
		return err
	})
	if err != nil {
		s.fail(err)
		return err
	}
	if wroteCursor {
		s.cursor = cursor
	}
	return nil
}

// send writes the cursor with the last message, and only once all others are stored.
// While more of the tail may follow it writes none, so that a successor finds the same tail.
func (s *sink) send(ctx context.Context, messages []brokers.Message, cursor string) (wroteCursor bool, err error) {
	number := strconv.FormatUint(s.number, 10)
	var pending sync.WaitGroup
	inTail := false
	for i, message := range messages {
		m, last := encode(message), i == len(messages)-1
		// Messages without a key share a partition, and so keep their order too.
		partition := partitionOf(cmp.Or(m.Key, s.name), len(s.producers))
		if s.tail.skip(partition, m) {
			inTail = true
			continue
		}
		m.Properties[sendProperty] = number
		if last && (len(s.tail) == 0 || !inTail) {
			clear(s.tail)
			if err := s.flush(ctx, &pending); err != nil {
				return false, err
			}
			m.Properties[sendProperty] += " " + cursor
			return true, s.finish(ctx, partition, m)
		}
		pending.Add(1)
		s.producers[partition].SendAsync(ctx, m, func(id pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			defer pending.Done()
			s.record(partition, id, err)
		})
		// Nothing may overtake a message that could be refused for its size.
		if size(message) > batchBytes {
			if err := s.flush(ctx, &pending); err != nil {
				return false, err
			}
		}
		if s.life.Err() != nil {
			return false, context.Cause(s.life)
		}
	}
	return false, s.flush(ctx, &pending)
}

// flush waits until the pending messages are stored.
func (s *sink) flush(ctx context.Context, pending *sync.WaitGroup) error {
	var flushing sync.WaitGroup
	for _, producer := range s.producers {
		flushing.Go(func() {
			if err := producer.FlushWithCtx(ctx); err != nil {
				s.fail(fmt.Errorf("sending to %s: %w", producer.Topic(), err))
			}
		})
	}
	flushing.Wait()
	if s.life.Err() == nil {
		pending.Wait()
	}
	return context.Cause(s.life)
}

// finish stores the message with the cursor, and lets the broker drop what came before it.
func (s *sink) finish(ctx context.Context, partition int, m *pulsar.ProducerMessage) error {
	id, err := s.producers[partition].Send(ctx, m)
	earlier := s.stored
	s.stored = map[int]pulsar.MessageID{}
	s.record(partition, id, err)
	if s.life.Err() != nil {
		return context.Cause(s.life)
	}
	s.number++
	for partition, id := range earlier {
		// A lost acknowledgement only gives a successor more to read.
		_ = s.history.consumers[partition].AckIDCumulative(pulsar.NewMessageID(id.LedgerID(), id.EntryID(), -1, 0))
	}
	return nil
}

// record takes the outcome of one message.
func (s *sink) record(partition int, id pulsar.MessageID, err error) {
	switch {
	case errors.Is(err, pulsar.ErrMessageTooLarge), errors.Is(err, pulsar.ErrFailAddToBatch),
		err != nil && strings.Contains(err.Error(), "MaxMessageSize"):
		s.fail(fmt.Errorf("%w; raise its maxMessageSize", brokers.ErrTooLarge))
	case err != nil:
		s.fail(fmt.Errorf("sending to %s: %w", s.producers[partition].Topic(), err))
	case id.EntryID() < 0:
		s.fail(errors.New("the broker's dedup dropped a message that it does not hold"))
	default:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.stored[partition] = id
	}
}
