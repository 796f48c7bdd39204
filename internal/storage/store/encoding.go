package store

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"replicator/internal/storage/boltfile"
)

// appendChecksum appends the checksum of b[from:].
func appendChecksum(b []byte, from int) []byte {
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(b[from:], boltfile.Castagnoli))
}

// verified returns what appendChecksum was given. Nothing empty is ever checksummed, which
// keeps a stretch of zeros from passing.
func verified(b []byte, what string, id uint64) []byte {
	n := len(b) - 4
	if n <= 0 || crc32.Checksum(b[:n], boltfile.Castagnoli) != binary.LittleEndian.Uint32(b[n:]) {
		boltfile.Damaged("wrong checksum in %s %d", what, id)
	}
	return b[:n]
}

func appendInts(b []byte, values ...int) []byte {
	for _, v := range values {
		b = binary.AppendUvarint(b, uint64(v))
	}
	return b
}

func appendBytes(b, value []byte) []byte { return append(appendInts(b, len(value)), value...) }

// decoder reads verified bytes. It panics if they are malformed; see package boltfile.
type decoder []byte

func (d *decoder) uint() uint64 {
	v, n := binary.Uvarint(*d)
	if n <= 0 {
		boltfile.Damaged("malformed number")
	}
	*d = (*d)[n:]
	return v
}

func (d *decoder) int() int { return int(d.uint()) }

// bytes returns a copy, which may outlive the transaction.
func (d *decoder) bytes() []byte {
	n := d.int()
	b := bytes.Clone((*d)[:n])
	*d = (*d)[n:]
	return b
}
