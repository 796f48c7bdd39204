package dedup

import (
	"math"
	"math/bits"
	"sort"

	dedupfile "replicator/internal/storage/dedupfile"
)

const (
	blockSize = chunkSize / 16
	keySize   = 16
)

func emptyRunInfo() dedupfile.Run {
	return dedupfile.Run{Oldest: math.MaxInt64, Newest: math.MinInt64, MinDot: math.MaxUint64, FirstDue: math.MaxInt64}
}

// A run is an immutable array of entries in key order. An entry is stored as
// its key, then its time and its value as offsets from the run's least, each in
// as few bytes as the run's range needs.
type run struct {
	dedupfile.Run
	timeSize, valueSize int
	entrySize           int
	perBlock, blocks    int
	lines               int    // of the filter
	cached              []byte // the filter, if it is on the heap; changed under Index.mu
}

func newRun(info dedupfile.Run) *run {
	r := &run{Run: info}
	r.timeSize = (bits.Len64(uint64(info.Newest-info.Oldest)) + 7) / 8
	r.valueSize = (bits.Len64(info.MaxDot-info.MinDot) + 7) / 8
	r.entrySize = keySize + r.timeSize + r.valueSize
	r.perBlock = (blockSize - sumSize) / r.entrySize
	r.blocks = (info.Count + r.perBlock - 1) / r.perBlock
	r.lines = (info.Count + keysPerLine - 1) / keysPerLine
	return r
}

func (r *run) entries() series { return series{entriesKind, r.ID, blockSize} }
func (r *run) filter() series  { return series{filterKind, r.ID, lineSize} }

// countIn returns the number of entries in a block.
func (r *run) countIn(block int) int { return min(r.perBlock, r.Count-block*r.perBlock) }

// encode writes whole words, so it zeroes up to 8 bytes past the entry.
func (r *run) encode(to []byte, e *entry) {
	le.PutUint64(to, e.hi)
	le.PutUint64(to[8:], e.lo)
	le.PutUint64(to[keySize:], uint64(e.Time-r.Oldest))
	le.PutUint64(to[keySize+r.timeSize:], e.Value-r.MinDot)
}

// decode reads each offset as the word that ends with it, so as to stay within
// the entry.
func (r *run) decode(e *entry, from []byte) {
	e.hi, e.lo = le.Uint64(from), le.Uint64(from[8:])
	e.Time = r.Oldest + int64(le.Uint64(from[8+r.timeSize:])>>uint(64-8*r.timeSize))
	e.Value = r.MinDot + le.Uint64(from[r.entrySize-8:])>>uint(64-8*r.valueSize)
}

// find appends a match for every record of k, the i-th key of a batch.
func (r *run) find(entries *blockReader, i int, k key, matches []Match) []Match {
	for b := r.locate(entries, k.hi); b < r.blocks; b++ {
		block, n := entries.block(b), r.countIn(b)
		j := sort.Search(n, func(j int) bool { return le.Uint64(block[j*r.entrySize:]) >= k.hi })
		for ; j < n; j++ {
			var e entry
			r.decode(&e, block[j*r.entrySize:])
			if e.hi != k.hi {
				return matches
			}
			if e.lo == k.lo {
				matches = append(matches, Match{i, e.Record})
			}
		}
	}
	return matches
}

// locate returns the first block that ends at or above hi. Keys are uniform, so
// interpolation finds it in two or three reads, with no index on the heap.
func (r *run) locate(entries *blockReader, hi uint64) int {
	low, high := 0, r.blocks
	for guess := scale(hi, r.blocks); low < high; {
		b := min(max(guess, low), high-1)
		block := entries.block(b)
		first, last := le.Uint64(block), le.Uint64(block[(r.countIn(b)-1)*r.entrySize:])
		switch {
		case last < hi:
			low, guess = b+1, b+1+scale(hi-last, r.blocks)
		case first >= hi:
			high, guess = b, b-1-scale(first-hi, r.blocks)
		default:
			return b
		}
	}
	return low
}
