package store

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// A segment's Bloom filter keeps all the bits of a key in one word, so a probe
// is a single load. About one absent key in 200 passes.
const filterKeysPerWord = 4

// filterHash is part of the file format.
func filterHash(key []byte) uint64 { return xxhash.Sum64(key) }

// filterProbe returns the offset of a key's word in a filter of size bytes, and its bits.
func filterProbe(hash uint64, size int) (offset int, mask uint64) {
	mask = 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63) | 1<<(hash>>24&63)
	return 8 * int((hash>>32)*uint64(size/8)>>32), mask
}

func appendFilter(dst []byte, hashes []uint64) []byte {
	size := 8 * (len(hashes)/filterKeysPerWord + 1)
	dst = append(dst, make([]byte, size)...)
	filter := dst[len(dst)-size:]
	for _, hash := range hashes {
		offset, mask := filterProbe(hash, size)
		binary.LittleEndian.PutUint64(filter[offset:], binary.LittleEndian.Uint64(filter[offset:])|mask)
	}
	return dst
}
