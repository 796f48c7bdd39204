package brokertest

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"replicator/internal/brokers"
)

type source struct {
	brokers.Subscription
	memory  *Memory
	topic   *topic
	fetched map[int]int
}

// Subscribe opens a source after the last message that was acknowledged.
func (m *Memory) Subscribe(_ context.Context, subscription brokers.Subscription) (brokers.Source, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.down {
		return nil, ErrDown
	}
	t := m.topic(subscription.Topic)
	for _, p := range subscription.Partitions {
		if p < 0 || p >= len(t.partitions) {
			return nil, fmt.Errorf("topic %s has no partition %d", t.name, p)
		}
	}
	if t.acked[subscription.Name] == nil {
		t.acked[subscription.Name] = map[int]int{}
	}
	return &source{subscription, m, t, maps.Clone(t.acked[subscription.Name])}, nil
}

func (s *source) reads(partition int) bool {
	return len(s.Partitions) == 0 || slices.Contains(s.Partitions, partition)
}

func (s *source) failure() error {
	if s.memory.down {
		return ErrDown
	}
	if s.memory.topics[s.Topic] != s.topic {
		return fmt.Errorf("topic %s was deleted", s.Topic)
	}
	return nil
}

func (s *source) Fetch(ctx context.Context, maxBytes int) ([]brokers.Delivery, error) {
	for {
		deliveries, changed, err := s.take(maxBytes)
		if len(deliveries) > 0 || err != nil {
			return deliveries, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, nil
		}
	}
}

func (s *source) take(room int) (deliveries []brokers.Delivery, changed <-chan struct{}, err error) {
	s.memory.mu.Lock()
	defer s.memory.mu.Unlock()
	if err := s.failure(); err != nil {
		return nil, nil, err
	}
	for p, stored := range s.topic.partitions {
		for s.reads(p) && s.fetched[p] < len(stored) && (room > 0 || len(deliveries) == 0) {
			next := stored[s.fetched[p]]
			deliveries = append(deliveries, next)
			room -= len(next.Key) + len(next.Payload)
			s.fetched[p]++
		}
	}
	return deliveries, s.memory.changed, nil
}

func (s *source) Ack(context.Context) error {
	s.memory.mu.Lock()
	defer s.memory.mu.Unlock()
	if err := s.failure(); err != nil {
		return err
	}
	for p, next := range s.fetched {
		if s.reads(p) {
			s.topic.acked[s.Name][p] = next
		}
	}
	return nil
}

func (s *source) End(context.Context) (func() bool, error) {
	s.memory.mu.Lock()
	defer s.memory.mu.Unlock()
	if err := s.failure(); err != nil {
		return nil, err
	}
	ends := slices.Clone(s.topic.partitions)
	return func() bool {
		s.memory.mu.Lock()
		defer s.memory.mu.Unlock()
		for p, stored := range ends {
			if s.reads(p) && s.fetched[p] < len(stored) {
				return false
			}
		}
		return true
	}, nil
}

func (s *source) Close() error { return nil }

// producer is what the broker remembers under a producer's name.
type producer struct {
	writer *sink
	cursor string
}

type sink struct {
	brokers.Producer
	memory *Memory
	topic  *topic
	cursor string
}

// Produce opens a sink, and fences the earlier one of that name.
func (m *Memory) Produce(_ context.Context, name brokers.Producer) (brokers.Sink, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.down {
		return nil, ErrDown
	}
	if m.producers[name] == nil {
		m.producers[name] = &producer{}
	}
	p := m.producers[name]
	p.writer = &sink{name, m, m.topic(name.Topic), p.cursor}
	return p.writer, nil
}

func (s *sink) Cursor() string { return s.cursor }

func (s *sink) Send(_ context.Context, messages []brokers.Message, cursor string) error {
	defer s.memory.change()()
	p := s.memory.producers[s.Producer]
	if s.memory.down {
		return ErrDown
	}
	if p.writer != s {
		return fmt.Errorf("producer %s is fenced", s.Name)
	}
	for _, message := range messages {
		if len(message.Key)+len(message.Payload) > MaxMessageBytes {
			return brokers.ErrTooLarge
		}
	}
	s.memory.topic(s.Topic).store(messages, false)
	p.cursor, s.cursor = cursor, cursor
	return nil
}

func (s *sink) Ping(context.Context) error {
	s.memory.mu.Lock()
	defer s.memory.mu.Unlock()
	if s.memory.down {
		return ErrDown
	}
	if s.memory.topics[s.Topic] != s.topic {
		return fmt.Errorf("topic %s was deleted", s.Topic)
	}
	return nil
}

func (s *sink) Close() error { return nil }
