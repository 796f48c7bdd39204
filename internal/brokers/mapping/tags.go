package mapping

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"slices"

	"replicator/internal/brokers"
)

// The tags: properties that a sink adds after a message's own. A reader can tell a repeat by id and source.
const (
	IDProperty     = "replicator-id"
	SourceProperty = "replicator-source"
	OriginProperty = "replicator-origin"
	// ChecksumProperty is the CRC-32C of the payload, in hexadecimal.
	ChecksumProperty = "replicator-mark"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func appendChecksum(dst, b []byte) []byte {
	return binary.BigEndian.AppendUint32(dst, crc32.Checksum(b, castagnoli))
}

func checksumText(payload []byte) []byte {
	return hex.AppendEncode(make([]byte, 0, 2*crc32.Size), appendChecksum(make([]byte, 0, crc32.Size), payload))
}

// IsTag reports whether a property is one of those that Tag adds.
func IsTag(p brokers.Property) bool {
	return p.Name == IDProperty || p.Name == SourceProperty || p.Name == OriginProperty || p.Name == ChecksumProperty
}

// Tag returns a message as ours, with these tags in place of any that it had.
// An empty id, source or origin is left out.
func Tag(m brokers.Message, id, source, origin []byte) brokers.Message {
	m.Properties = slices.DeleteFunc(append(make([]brokers.Property, 0, len(m.Properties)+4), m.Properties...), IsTag)
	for _, p := range [...]brokers.Property{
		{Name: IDProperty, Value: id}, {Name: SourceProperty, Value: source}, {Name: OriginProperty, Value: origin}, {Name: ChecksumProperty, Value: checksumText(m.Payload)},
	} {
		if len(p.Value) > 0 {
			m.Properties = append(m.Properties, p)
		}
	}
	return m
}

// IsOurs reports whether a replicator wrote a message. The checksum must fit the payload,
// since stream processors hand the headers of what they read on to what they write.
func IsOurs(m brokers.Message) bool {
	return slices.ContainsFunc(m.Properties, func(p brokers.Property) bool {
		return p.Name == ChecksumProperty && bytes.Equal(p.Value, checksumText(m.Payload))
	})
}
