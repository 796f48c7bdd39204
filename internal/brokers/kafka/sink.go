package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"replicator/internal/brokers"
)

type sink struct {
	client  *kgo.Client
	name    string
	cursors group
	cursor  string
	// failure ends the sink for good. Left to itself the client would take a new epoch
	// after some errors, and go on from a send whose outcome nobody knows.
	failure error
}

// Produce fences the earlier writer of that name, and aborts what it left open.
func (c cluster) Produce(ctx context.Context, producer brokers.Producer) (brokers.Sink, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	s, err := c.newSink(ctx, producer)
	if err == nil {
		err = s.takeOver(ctx)
		if err == nil {
			return s, nil
		}
		s.client.Close()
	}
	return nil, fmt.Errorf("open topic %s as producer %s: %w", producer.Topic, producer.Name, err)
}

func (c cluster) newSink(ctx context.Context, producer brokers.Producer) (*sink, error) {
	admin, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	found, err := findTopic(ctx, admin, producer.Topic)
	if err != nil {
		return nil, err
	}
	limit, err := found.maxBatchBytes(ctx, admin)
	if err != nil {
		return nil, err
	}
	client, err := c.connect(context.Background(),
		kgo.TransactionalID(producer.Name),
		kgo.TransactionTimeout(2*requestTimeout),
		kgo.DefaultProduceTopic(producer.Topic),
		kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)), // murmur2, as in Java
		kgo.ProducerBatchMaxBytes(limit),
	)
	return &sink{client: client, name: producer.Name, cursors: group{producer.Name + ".cursor", found}}, err
}

// takeOver reads the cursor only once the earlier writer can no longer move it.
func (s *sink) takeOver(ctx context.Context) error {
	err := retry(ctx, func() error {
		_, _, err := s.client.ProducerID(ctx)
		return err
	})
	if err != nil {
		return err
	}
	stored, err := s.cursors.read(ctx, s.client, []int32{0})
	s.cursor = stored[0].metadata
	return err
}

func (s *sink) Cursor() string { return s.cursor }

func (s *sink) Send(ctx context.Context, messages []brokers.Message, cursor string) error {
	if s.failure != nil || len(messages) == 0 {
		return s.failure
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// An idempotent client gives up on records in flight only when it is closed.
	closed := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(closed)
		s.client.Close()
	})
	err := s.transact(ctx, messages, cursor)
	if !stop() {
		<-closed
		err = fmt.Errorf("the cluster did not answer in time: %w", ctx.Err())
	}
	if err != nil {
		s.failure = fmt.Errorf("send to topic %s: %w", s.cursors.topic.name, explainSend(err))
		return s.failure
	}
	s.cursor = cursor
	return nil
}

// transact leaves a failed transaction to be aborted by the next Produce, or by its timeout.
func (s *sink) transact(ctx context.Context, messages []brokers.Message, cursor string) error {
	if err := s.client.BeginTransaction(); err != nil {
		return err
	}
	if err := s.client.ProduceSync(ctx, recordsOf(messages)...).FirstErr(); err != nil {
		return err
	}
	if err := s.cursors.commitInTransaction(ctx, s.client, s.name, cursor); err != nil {
		return err
	}
	return s.client.EndTransaction(ctx, kgo.TryCommit)
}

func (s *sink) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, err := describe(ctx, s.client, s.cursors.topic.name, false); err != nil {
		return fmt.Errorf("look up topic %s: %w", s.cursors.topic.name, err)
	}
	return nil
}

// recordsOf makes three allocations, however many messages there are.
func recordsOf(messages []brokers.Message) []*kgo.Record {
	count := 0
	for i := range messages {
		count += len(messages[i].Properties)
	}
	headers := make([]kgo.RecordHeader, count)
	records, pointers := make([]kgo.Record, len(messages)), make([]*kgo.Record, len(messages))
	for i, m := range messages {
		for j, property := range m.Properties {
			headers[j] = kgo.RecordHeader{Key: property.Name, Value: property.Value}
		}
		r, n := &records[i], len(m.Properties)
		r.Key, r.Value, r.Headers, r.Timestamp = m.Key, m.Payload, headers[:n:n], m.Time
		pointers[i], headers = r, headers[n:]
	}
	return pointers
}

func explainSend(err error) error {
	switch {
	case errors.Is(err, kerr.MessageTooLarge), errors.Is(err, kerr.RecordListTooLarge):
		return fmt.Errorf("%w; raise the topic's max.message.bytes: %w", brokers.ErrTooLarge, err)
	case errors.Is(err, kerr.InvalidTimestamp):
		return fmt.Errorf("the topic refuses an event's time; raise its message.timestamp.after.max.ms or message.timestamp.before.max.ms: %w", err)
	case errors.Is(err, kerr.ProducerFenced), errors.Is(err, kerr.InvalidProducerEpoch):
		return fmt.Errorf("another writer has taken over this producer's name: %w", err)
	}
	return err
}

func (s *sink) Close() error {
	s.client.Close()
	return nil
}
