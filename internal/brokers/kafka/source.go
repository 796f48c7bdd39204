package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"replicator/internal/brokers"
)

var errRecreated = errors.New("it was deleted and made anew")

type source struct {
	client   *kgo.Client
	group    group
	all      bool   // it also reads partitions that are added later
	identity string // what every record's identity starts with
	polled   []*kgo.Record

	life        context.Context
	fail        context.CancelCauseFunc
	maintaining sync.WaitGroup

	committing sync.Mutex // keeps commits in order, and guards stored
	stored     offsets    // the value of safe that was last committed

	mu   sync.Mutex
	next offsets // after what Fetch has returned
	safe offsets // after what was acknowledged
	ends offsets // the latest that End has seen
}

func (s *source) Fetch(ctx context.Context, maxBytes int) ([]brokers.Delivery, error) {
	for {
		if deliveries := s.take(maxBytes); len(deliveries) > 0 {
			return deliveries, nil
		}
		select {
		case <-ctx.Done():
			return nil, nil
		default:
		}
		if err := s.poll(ctx); err != nil {
			s.fail(err)
			return nil, s.explain(err)
		}
	}
}

func (s *source) poll(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	fetches := s.client.PollFetches(ctx)
	if s.life.Err() != nil {
		return context.Cause(s.life)
	}
	for _, failed := range fetches.Errors() {
		// The client reports the end of ctx as an error of no topic.
		if failed.Topic != "" || ctx.Err() == nil {
			return fmt.Errorf("partition %d: %w", failed.Partition, failed.Err)
		}
	}
	for _, fetch := range fetches {
		for _, fetched := range fetch.Topics {
			if fetched.TopicID != [16]byte{} && fetched.TopicID != s.group.topic.id {
				return errRecreated
			}
		}
	}
	s.polled = fetches.Records()
	return nil
}

func (s *source) take(room int) (deliveries []brokers.Delivery) {
	s.mu.Lock()
	defer s.mu.Unlock()
	deliveries = slices.Grow(deliveries, fitting(s.polled, room))
	for len(s.polled) > 0 && (room > 0 || len(deliveries) == 0) {
		record := s.polled[0]
		s.polled[0], s.polled = nil, s.polled[1:]
		if record.Attrs.IsControl() {
			s.pass(record.Partition, record.Offset+1)
			continue
		}
		s.next[record.Partition] = max(s.next[record.Partition], record.Offset+1)
		deliveries = append(deliveries, s.delivery(record))
		room -= sizeOf(record)
	}
	return deliveries
}

// fitting counts the records that it takes to fill room bytes.
func fitting(records []*kgo.Record, room int) (n int) {
	for ; n < len(records) && room > 0; n++ {
		room -= sizeOf(records[n])
	}
	return n
}

func sizeOf(record *kgo.Record) int {
	size := len(record.Key) + len(record.Value)
	for _, header := range record.Headers {
		size += len(header.Key) + len(header.Value)
	}
	return size
}

// pass moves over offsets that hold no message. They need no acknowledgement, and
// their deletion must not look like a loss. The caller holds mu.
func (s *source) pass(partition int32, to int64) {
	to = max(to, s.next[partition])
	if s.safe[partition] == s.next[partition] {
		s.safe[partition] = to
	}
	s.next[partition] = to
}

func (s *source) delivery(record *kgo.Record) brokers.Delivery {
	partition, offset := strconv.Itoa(int(record.Partition)), strconv.FormatInt(record.Offset, 10)
	// The identity and the place share one allocation.
	both := s.identity + partition + "/" + offset + record.Topic + " partition " + partition + " offset " + offset
	split := len(s.identity) + len(partition) + len("/") + len(offset)
	d := brokers.Delivery{Message: brokers.Message{Key: record.Key, Payload: record.Value}, Identity: both[:split], Place: both[split:]}
	d.Properties = slices.Grow(d.Properties, len(record.Headers))
	const noTimestamp = -1
	if record.Timestamp.UnixMilli() != noTimestamp {
		d.Time, d.Stored = record.Timestamp, record.Timestamp
	}
	for _, header := range record.Headers {
		d.Properties = append(d.Properties, brokers.Property{Name: header.Key, Value: header.Value})
	}
	return d
}

func (s *source) Ack(ctx context.Context) error {
	s.mu.Lock()
	maps.Copy(s.safe, s.next)
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.explain(s.commit(ctx, false))
}

// commit stores the safe offsets if they have moved, or in any case to renew them.
func (s *source) commit(ctx context.Context, renew bool) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	s.mu.Lock()
	safe := maps.Clone(s.safe)
	s.mu.Unlock()
	if !renew && maps.Equal(safe, s.stored) {
		return nil
	}
	if err := s.group.commit(ctx, s.client, safe, s.group.topic.offsetMetadata()); err != nil {
		return err
	}
	s.stored = safe
	return nil
}

func (s *source) End(ctx context.Context) (func() bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	now, partitions, err := s.refresh(ctx)
	if err != nil {
		return nil, s.explain(err)
	}
	ends, err := now.bounds(ctx, s.client, partitions, logEnd)
	if err != nil {
		return nil, s.explain(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for p, end := range ends {
		s.ends[p] = max(s.ends[p], end)
	}
	return func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		for p, end := range ends {
			if s.next[p] < end {
				return false
			}
		}
		return true
	}, nil
}

func (s *source) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("read topic %s: %w", s.group.topic.name, err)
}

func (s *source) Close() error {
	s.fail(net.ErrClosed)
	s.client.Close()
	s.maintaining.Wait()
	return nil
}
