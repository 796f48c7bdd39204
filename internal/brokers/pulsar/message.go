package pulsar

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/apache/pulsar-client-go/pulsar"

	"replicator/internal/brokers"
)

// A sink adds these properties, and a source removes them.
const (
	// sendProperty is the number of the Send. In its last message, a space and the cursor follow.
	sendProperty = "replicator.send"
	// keyProperty flags a key in base64: one that is empty, or not UTF-8.
	keyProperty = "replicator.key"
)

// The client mangles an event time outside these.
var earliestTime, latestTime = time.UnixMilli(1), time.Unix(0, math.MaxInt64)

func encode(m brokers.Message) *pulsar.ProducerMessage {
	out := &pulsar.ProducerMessage{Key: string(m.Key), Payload: m.Payload, Properties: make(map[string]string, len(m.Properties)+1)}
	for _, p := range m.Properties {
		if p.Name != sendProperty && p.Name != keyProperty {
			out.Properties[p.Name] = string(p.Value)
		}
	}
	if m.Key != nil && (len(m.Key) == 0 || !utf8.Valid(m.Key)) {
		out.Key, out.Properties[keyProperty] = base64.StdEncoding.EncodeToString(m.Key), "base64"
	}
	if !m.Time.Before(earliestTime) && m.Time.Before(latestTime) {
		out.EventTime = m.Time
	}
	return out
}

func decode(m pulsar.Message) brokers.Message {
	var out brokers.Message
	if m.Key() != "" {
		out.Key = []byte(m.Key())
	}
	if !m.IsNullValue() {
		// The client's payloads share the buffer of their batch.
		out.Payload = slices.Clip(m.Payload())
		if out.Payload == nil {
			out.Payload = []byte{}
		}
	}
	if m.EventTime().UnixMilli() > 0 {
		out.Time = m.EventTime().UTC()
	}
	for name, value := range m.Properties() {
		switch name {
		case sendProperty:
		case keyProperty:
			if key, err := base64.StdEncoding.DecodeString(m.Key()); err == nil {
				out.Key = key
			}
		default:
			out.Properties = append(out.Properties, brokers.Property{Name: name, Value: []byte(value)})
		}
	}
	slices.SortFunc(out.Properties, func(a, b brokers.Property) int { return strings.Compare(a.Name, b.Name) })
	return out
}

// delivery identifies a message by more than its place, since every cluster numbers its
// ledgers from zero. The client does not show the sequence id; a checksum stands in for it.
func delivery(m pulsar.Message) brokers.Delivery {
	place, identity := identify(m.Topic(), positionOf(m.ID()), m.PublishTime().UnixMilli(), crc32.ChecksumIEEE(m.Payload()), m.ProducerName())
	return brokers.Delivery{
		Message:  decode(m),
		Place:    place,
		Identity: identity,
		Stored:   m.PublishTime().UTC(),
		Copied:   m.IsReplicated(),
	}
}

// identify makes one allocation: the place is how the identity begins.
func identify(topic string, at position, published int64, checksum uint32, producer string) (place, identity string) {
	text := append(make([]byte, 0, 256), topic...)
	text = strconv.AppendInt(append(text, ' '), at.ledger, 10)
	text = strconv.AppendInt(append(text, ':'), at.entry, 10)
	text = strconv.AppendInt(append(text, ':'), int64(at.index), 10)
	split := len(text)
	text = strconv.AppendInt(append(text, ' '), published, 10)
	text = hex.AppendEncode(append(text, ' '), binary.BigEndian.AppendUint32(make([]byte, 0, crc32.Size), checksum))
	identity = string(append(append(text, ' '), producer...))
	return identity[:split], identity
}

// partitionOf is where Java's producer sends a key by default. The client's own
// JavaStringHash hashes bytes, and so differs for keys that are not ASCII.
func partitionOf(key string, partitions int) int {
	var hash uint32
	for _, unit := range utf16.Encode([]rune(key)) {
		hash = 31*hash + uint32(unit)
	}
	return int(hash&math.MaxInt32) % partitions
}
