package store

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// afterAll sorts after every key, and stands for "no end".
var afterAll = bytes.Repeat([]byte{0xff}, MaxKey+1)

// PrefixEnd returns the least key above all that start with prefix, or nil
// (no end) if there is none.
func PrefixEnd(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			end := bytes.Clone(prefix[:i+1])
			end[i]++
			return end
		}
	}
	return nil
}

// abbreviate returns the eight bytes of key from offset, padded with zeros.
// Among keys that agree before offset, a smaller abbreviation means a smaller key.
func abbreviate(key []byte, offset int) uint64 {
	if len(key) >= offset+8 {
		return binary.BigEndian.Uint64(key[offset:])
	}
	var a uint64
	for i := offset; i < len(key); i++ {
		a |= uint64(key[i]) << (56 - 8*(i-offset))
	}
	return a
}

func sharedPrefix(a, b []byte) int {
	n, i := min(len(a), len(b)), 0
	for ; i+8 <= n; i += 8 {
		if x := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); x != 0 {
			return i + bits.TrailingZeros64(x)/8
		}
	}
	for i < n && a[i] == b[i] {
		i++
	}
	return i
}
