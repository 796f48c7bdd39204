// Package brokertest holds the suite that every brokers.Broker must pass, and a broker
// in memory that passes it.
package brokertest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"
	"time"

	"replicator/internal/brokers"
)

// MaxMessageBytes is the most key and payload that a Memory takes through a sink.
const MaxMessageBytes = 1 << 20

// ErrDown is what a Memory that is down answers.
var ErrDown = errors.New("the broker in memory is down")

// Memory is a broker with partitions, subscriptions and atomic sends. A topic that is
// used before it is created has one partition.
type Memory struct {
	mu        sync.Mutex
	changed   chan struct{} // closed and replaced at each change
	down      bool
	topics    map[string]*topic
	producers map[brokers.Producer]*producer
}

type topic struct {
	name, id   string
	partitions [][]brokers.Delivery
	stored     []brokers.Delivery
	acked      map[string]map[int]int // by subscription and partition
}

// NewMemory returns an empty broker that is up.
func NewMemory() *Memory {
	return &Memory{changed: make(chan struct{}), topics: map[string]*topic{}, producers: map[brokers.Producer]*producer{}}
}

func (m *Memory) String() string { return "memory" }

// SetDown makes every call through the contract fail, or work again. Nothing stored is lost.
func (m *Memory) SetDown(down bool) {
	defer m.change()()
	m.down = down
}

// CreateTopic makes a topic, or adds partitions until it has that many.
func (m *Memory) CreateTopic(name string, partitions int) {
	defer m.change()()
	for t := m.topic(name); len(t.partitions) < partitions; {
		t.partitions = append(t.partitions, nil)
	}
}

// DeleteTopic removes a topic with its subscriptions.
func (m *Memory) DeleteTopic(name string) {
	defer m.change()()
	delete(m.topics, name)
}

// Publish stores messages of any size as another producer would, also while the broker is down.
func (m *Memory) Publish(topic string, messages ...brokers.Message) {
	defer m.change()()
	m.topic(topic).store(messages, false)
}

// PublishCopies stores messages as the broker's own replication would.
func (m *Memory) PublishCopies(topic string, messages ...brokers.Message) {
	defer m.change()()
	m.topic(topic).store(messages, true)
}

// Messages returns all that a topic holds, in the order it was stored.
func (m *Memory) Messages(topic string) []brokers.Delivery {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.topic(topic).stored)
}

// Acked counts the messages that a subscription has acknowledged.
func (m *Memory) Acked(topic, subscription string) (count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, n := range m.topic(topic).acked[subscription] {
		count += n
	}
	return count
}

// change locks the broker. Its result wakes those who wait, and unlocks.
func (m *Memory) change() func() {
	m.mu.Lock()
	return func() {
		close(m.changed)
		m.changed = make(chan struct{})
		m.mu.Unlock()
	}
}

func (m *Memory) topic(name string) *topic {
	if m.topics[name] == nil {
		m.topics[name] = &topic{name: name, id: rand.Text(), partitions: make([][]brokers.Delivery, 1), acked: map[string]map[int]int{}}
	}
	return m.topics[name]
}

func (t *topic) store(messages []brokers.Message, copied bool) {
	for _, message := range messages {
		message.Key, message.Payload = bytes.Clone(message.Key), bytes.Clone(message.Payload)
		message.Properties = slices.Clone(message.Properties)
		for i, property := range message.Properties {
			message.Properties[i].Value = bytes.Clone(property.Value)
		}
		p := int(crc32.ChecksumIEEE(message.Key) % uint32(len(t.partitions)))
		offset := len(t.partitions[p])
		delivery := brokers.Delivery{
			Message:  message,
			Place:    fmt.Sprintf("%s partition %d offset %d", t.name, p, offset),
			Identity: fmt.Sprintf("memory/%s/%d/%d", t.id, p, offset),
			Stored:   time.Now(),
			Copied:   copied,
		}
		t.partitions[p] = append(t.partitions[p], delivery)
		t.stored = append(t.stored, delivery)
	}
}
