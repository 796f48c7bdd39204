package pulsar

import (
	"encoding/binary"
	"hash/crc32"

	"google.golang.org/protobuf/encoding/protowire"
)

// frame is what follows a command on the wire: perhaps the broker's own header, then a
// magic number, a checksum of the rest, the size of the metadata, the metadata and the payload.
type frame interface {
	ReadableSlice() []byte
	Write([]byte)
}

const (
	checksumMagic, brokerHeaderMagic = 0x0e01, 0x0e02
	metadataProperties               = 4
	propertyName, propertyValue      = 1, 2
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// keepEmpty adds a property, which decode removes, to a message that has no payload. The client
// takes one with neither for damaged, and acknowledges it unseen. Yet that is how a key is
// deleted from a compacted topic.
func keepEmpty(f frame) {
	order, whole, start := binary.BigEndian, f.ReadableSlice(), 0
	if len(whole) >= 6 && order.Uint16(whole) == brokerHeaderMagic {
		start = min(6+int(order.Uint32(whole[2:])), len(whole))
	}
	m := whole[start:]
	if len(m) < 10 || order.Uint16(m) != checksumMagic || int(order.Uint32(m[6:])) != len(m)-10 ||
		order.Uint32(m[2:]) != crc32.Checksum(m[6:], castagnoli) {
		return
	}
	property := protowire.AppendString(protowire.AppendTag(nil, propertyName, protowire.BytesType), sendProperty)
	property = protowire.AppendString(protowire.AppendTag(property, propertyValue, protowire.BytesType), "")
	f.Write(protowire.AppendBytes(protowire.AppendTag(nil, metadataProperties, protowire.BytesType), property))
	m = f.ReadableSlice()[start:]
	order.PutUint32(m[6:], uint32(len(m)-10))
	order.PutUint32(m[2:], crc32.Checksum(m[6:], castagnoli))
}
