package mapping

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"slices"

	"replicator/internal/brokers"
)

// The properties that follow a message's own. Id and source together tell a repeat.
const (
	IDProperty     = "replicator-id"
	SourceProperty = "replicator-source"
	OriginProperty = "replicator-origin"
	// MarkProperty is the CRC-32C of the payload, in hexadecimal.
	MarkProperty = "replicator-mark"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func appendChecksum(dst, b []byte) []byte {
	return binary.BigEndian.AppendUint32(dst, crc32.Checksum(b, castagnoli))
}

func markOf(payload []byte) []byte {
	return hex.AppendEncode(make([]byte, 0, 2*crc32.Size), appendChecksum(make([]byte, 0, crc32.Size), payload))
}

// IsMark reports whether a property is one of those that Mark adds.
func IsMark(p brokers.Property) bool {
	return p.Name == IDProperty || p.Name == SourceProperty || p.Name == OriginProperty || p.Name == MarkProperty
}

// Mark returns a message as ours, with these marks in place of any that it had.
// An empty id, source or origin is left out.
func Mark(m brokers.Message, id, source, origin []byte) brokers.Message {
	m.Properties = slices.DeleteFunc(append(make([]brokers.Property, 0, len(m.Properties)+4), m.Properties...), IsMark)
	for _, p := range [...]brokers.Property{
		{Name: IDProperty, Value: id}, {Name: SourceProperty, Value: source}, {Name: OriginProperty, Value: origin}, {Name: MarkProperty, Value: markOf(m.Payload)},
	} {
		if len(p.Value) > 0 {
			m.Properties = append(m.Properties, p)
		}
	}
	return m
}

// IsOurs reports whether a replicator wrote a message. The mark must fit the payload,
// since stream processors hand the headers of what they read on to what they write.
func IsOurs(m brokers.Message) bool {
	return slices.ContainsFunc(m.Properties, func(p brokers.Property) bool {
		return p.Name == MarkProperty && bytes.Equal(p.Value, markOf(m.Payload))
	})
}
