package journal

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"replicator/internal/journal/batch"
)

// A frame is one commit: a header, then batches end to end. It is written only
// once every earlier frame is durable, so a bad frame is a torn tail only if no
// header follows it.
//
// The header holds a magic number, the payload's size and checksum, and a
// checksum of these with the frame's offset and the segment's random salt. So
// neither a user's bytes nor a stale block can pass for a header.
//
// A frame with no payload is a trailer. It shows that the frame before it was
// synced, and the next frame overwrites it.
const frameHeaderSize = 16

var (
	frameMagic = []byte{0xF5, 'r', 'j', 0x9A}
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

func headerChecksum(header []byte, salt uint64, offset int64) uint32 {
	var b [28]byte
	copy(b[:], header[:12])
	binary.BigEndian.PutUint64(b[12:], salt)
	binary.BigEndian.PutUint64(b[20:], uint64(offset))
	return checksum(b[:])
}

// encodeFrame builds a frame in buf, for the given offset of a segment.
func encodeFrame(buf []byte, salt uint64, offset int64, batches []*batch.Batch) []byte {
	buf = append(append(buf[:0], frameMagic...), make([]byte, frameHeaderSize-len(frameMagic))...)
	for _, b := range batches {
		buf = append(buf, b.Raw...)
	}
	payload := buf[frameHeaderSize:]
	binary.BigEndian.PutUint32(buf[4:], uint32(len(payload)))
	binary.BigEndian.PutUint32(buf[8:], checksum(payload))
	binary.BigEndian.PutUint32(buf[12:], headerChecksum(buf, salt, offset))
	return buf
}

func isHeader(data []byte, salt uint64, offset int64) bool {
	return len(data) >= frameHeaderSize && binary.BigEndian.Uint32(data[12:]) == headerChecksum(data, salt, offset)
}

// framePayload returns the payload of the frame at the start of data. It is
// empty at a trailer, and where there is no sound frame.
func framePayload(data []byte, salt uint64, offset int64) []byte {
	if !isHeader(data, salt, offset) {
		return nil
	}
	size, sum := int64(binary.BigEndian.Uint32(data[4:])), binary.BigEndian.Uint32(data[8:])
	data = data[frameHeaderSize:]
	if size > int64(len(data)) || checksum(data[:size]) != sum {
		return nil
	}
	return data[:size]
}

// headerFollows reports whether a header lies anywhere past the first byte of
// data, which begins at the given offset.
func headerFollows(data []byte, salt uint64, offset int64) bool {
	for at := 1; at < len(data); at++ {
		next := bytes.Index(data[at:], frameMagic)
		if next < 0 {
			break
		}
		at += next
		if isHeader(data[at:], salt, offset+int64(at)) {
			return true
		}
	}
	return false
}

// decodeBatches appends the batches of a frame's payload to dst.
func decodeBatches(dst []*batch.Batch, payload []byte) ([]*batch.Batch, error) {
	for len(payload) > 0 {
		b, err := batch.Decode(payload)
		if err != nil {
			return nil, err
		}
		dst, payload = append(dst, b), payload[len(b.Raw):]
	}
	return dst, nil
}

// nextHeader returns the offset of the first sound header at or after from, or the end of the data.
func nextHeader(data []byte, salt uint64, from int64) int64 {
	for ; ; from++ {
		skip := bytes.Index(data[from:], frameMagic)
		if skip < 0 {
			return int64(len(data))
		}
		from += int64(skip)
		if isHeader(data[from:], salt, from) {
			return from
		}
	}
}

func isTrailer(data []byte, salt uint64, offset int64) bool {
	return isHeader(data, salt, offset) && [4]byte(data[4:]) == [4]byte{}
}
