package dedup

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	bolt "go.etcd.io/bbolt"

	"replicator/internal/storage/boltfile"
	dedupfile "replicator/internal/storage/dedupfile"
)

const (
	// chunkSize lets the two values that bbolt puts in a leaf fill eight pages.
	chunkSize = 16320
	sumSize   = 4

	entriesKind = 'E'
	filterKind  = 'F'
)

// A series is an immutable array of equal blocks, stored in its own bucket as
// chunks under ascending keys. Each block ends in a checksum that depends on
// where it belongs, so a reader checks only the little that it uses.
type series struct {
	kind      byte
	run       uint64
	blockSize int
}

func (s series) name() []byte { return binary.BigEndian.AppendUint64([]byte{s.kind}, s.run) }

// runOfBucket returns the run whose entries a bucket holds.
func runOfBucket(name []byte) (uint64, bool) {
	if len(name) != 9 || name[0] != entriesKind {
		return 0, false
	}
	return binary.BigEndian.Uint64(name[1:]), true
}

func (s series) sum(i int, block []byte) uint32 {
	seed := (s.run<<32 + uint64(i)) * 0x9e3779b97f4a7c15
	return crc32.Update(uint32(seed>>32)^uint32(s.kind), boltfile.Castagnoli, block[:s.blockSize-sumSize])
}

// A blockReader is valid for one transaction.
type blockReader struct {
	series
	cursor *bolt.Cursor
	index  int
	chunk  []byte
}

func (s series) reader(tx *bolt.Tx) blockReader {
	return blockReader{series: s, cursor: dedupfile.Bucket(tx, s.name()).Cursor(), index: -1}
}

func (r *blockReader) block(i int) []byte {
	perChunk := chunkSize / r.blockSize
	if index := i / perChunk; index != r.index {
		var want [4]byte
		binary.BigEndian.PutUint32(want[:], uint32(index))
		k, v := r.cursor.Seek(want[:])
		if !bytes.Equal(k, want[:]) {
			v = nil
		}
		r.index, r.chunk = index, v
	}
	at := i % perChunk * r.blockSize
	if at+r.blockSize > len(r.chunk) {
		boltfile.Damaged("block %c%d of run %d is missing", r.kind, i, r.run)
	}
	block := r.chunk[at : at+r.blockSize]
	if le.Uint32(block[r.blockSize-sumSize:]) != r.sum(i, block) {
		boltfile.Damaged("block %c%d of run %d fails its checksum", r.kind, i, r.run)
	}
	return block
}

// An arena recycles chunks, which bbolt borrows until the transaction ends.
type arena struct{ free, lent [][]byte }

func (a *arena) get() []byte {
	n := len(a.free) - 1
	if n < 0 {
		return make([]byte, 0, chunkSize)
	}
	chunk := a.free[n][:0]
	a.free = a.free[:n]
	return chunk
}

// reclaim must be called only between transactions.
func (a *arena) reclaim() { a.free, a.lent = append(a.free, a.lent...), a.lent[:0] }

// A blockWriter appends to a series, over any number of transactions.
type blockWriter struct {
	series
	arena  *arena
	blocks int
	stored uint32
	full   [][]byte
	chunk  []byte
}

// add appends a checksummed copy of block, and clears block for its next use.
func (w *blockWriter) add(block []byte) {
	if w.chunk == nil {
		w.chunk = w.arena.get()
	}
	le.PutUint32(block[w.blockSize-sumSize:], w.sum(w.blocks, block))
	w.chunk = append(w.chunk, block[:w.blockSize]...)
	clear(block)
	w.blocks++
	if len(w.chunk) == chunkSize {
		w.full, w.chunk = append(w.full, w.chunk), nil
	}
}

// store puts the full chunks, and at the end the partial one.
func (w *blockWriter) store(tx *bolt.Tx, end bool) error {
	if end && w.chunk != nil {
		w.full, w.chunk = append(w.full, w.chunk), nil
	}
	b, err := tx.CreateBucketIfNotExists(w.name())
	if err != nil {
		return err
	}
	b.FillPercent = 1
	for _, chunk := range w.full {
		if err := b.Put(binary.BigEndian.AppendUint32(nil, w.stored), chunk); err != nil {
			return err
		}
		w.stored++
	}
	w.arena.lent, w.full = append(w.arena.lent, w.full...), w.full[:0]
	return nil
}
