package brokertest

import (
	"errors"
	"testing"

	"replicator/internal/brokers"
)

func inMemory(m *Memory) Backend {
	create := func(_ *testing.T, topic string, partitions int) { m.CreateTopic(topic, partitions) }
	return Backend{
		Broker: m, Create: create, Grow: create, Headers: true,
		Delete: func(_ *testing.T, topic string) { m.DeleteTopic(topic) },
		At: func(string) brokers.Broker {
			down := NewMemory()
			down.SetDown(true)
			return down
		},
	}
}

func TestMemory(t *testing.T) { Run(t, inMemory(NewMemory())) }

func TestMemoryKeepsItsMessagesWhileDown(t *testing.T) {
	m, sent := NewMemory(), Numbered(2)
	topic := NewTopic(t, inMemory(m), 1)
	source, sink := topic.Source(), topic.Sink()
	topic.Send(sent...)
	m.SetDown(true)
	_, fetchErr := source.Fetch(t.Context(), 1)
	_, endErr := source.End(t.Context())
	for i, err := range []error{fetchErr, endErr, source.Ack(t.Context()), sink.Ping(t.Context()), sink.Send(t.Context(), sent, "")} {
		if !errors.Is(err, ErrDown) {
			t.Errorf("call %d gave %v", i, err)
		}
	}
	m.SetDown(false)
	Expect(t, topic.Source(), sent...)
}
