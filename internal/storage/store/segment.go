package store

import (
	"bytes"
	"encoding/binary"
	"sync/atomic"

	"replicator/internal/storage/boltfile"
)

// segment is an immutable sorted table, stored as one bbolt value and read
// straight from the mapped file. Its sections, each ending in a CRC-32C, are:
//
//	head    its length; id, counts, sizes, and the first and last key
//	lookup  the filter; for each block, its last key abbreviated; for each
//	        block, where it and its last key end; the last keys
//	blocks  records: bytes shared with the key before, length of the rest of the
//	        key, length of the value plus one (zero for a tombstone), rest, value
//
// The head is verified at Open, the lookup section at its first use, and a block
// each time that it is read.
type segment struct {
	filter  []byte
	checked atomic.Bool // lookup has been verified

	id                  uint64
	first, last         []byte
	shared              int // length of the prefix that all keys have
	records, tombstones int
	blockCount          int
	size                int

	filterLen, lookupLen, blocksLen       int
	lookup                                []byte
	abbreviations, ends, lastKeys, blocks []byte
}

// readSegment parses the head of the value stored under id.
func readSegment(id uint64, value []byte) *segment {
	if len(value) < 4 {
		boltfile.Damaged("segment %d is missing", id)
	}
	d := decoder(verified(value[4:4+binary.LittleEndian.Uint32(value)], "head of segment", id))
	g := &segment{id: d.uint(), size: len(value)}
	if g.id != id {
		boltfile.Damaged("segment %d is stored in place of %d", g.id, id)
	}
	g.records, g.tombstones, g.blockCount = d.int(), d.int(), d.int()
	g.filterLen, g.lookupLen, g.blocksLen = d.int(), d.int(), d.int()
	g.first, g.last = d.bytes(), d.bytes()
	g.shared = sharedPrefix(g.first, g.last)
	g.bind(value)
	return g
}

// bind points the segment at its value, which moves when the file is remapped.
func (g *segment) bind(value []byte) {
	body := value[4+binary.LittleEndian.Uint32(value):]
	if len(body) != g.lookupLen+g.blocksLen {
		boltfile.Damaged("segment %d has the wrong length", g.id)
	}
	g.lookup, g.blocks = body[:g.lookupLen], body[g.lookupLen:]
	index, n := g.lookup[g.filterLen:], 8*g.blockCount
	g.filter, g.abbreviations, g.ends, g.lastKeys = g.lookup[:g.filterLen], index[:n], index[n:2*n], index[2*n:]
}

func (g *segment) check() {
	if !g.checked.Load() {
		verified(g.lookup, "index of segment", g.id)
		g.checked.Store(true)
	}
}

// mayHold is false if no key of the segment has this filterHash.
func (g *segment) mayHold(hash uint64) bool {
	g.check()
	offset, mask := filterProbe(hash, len(g.filter))
	return binary.LittleEndian.Uint64(g.filter[offset:])&mask == mask
}

// start returns where block i and its last key begin.
func (g *segment) start(i int) (block, key uint32) {
	if i == 0 {
		return 0, 0
	}
	ends := binary.LittleEndian.Uint64(g.ends[8*(i-1):])
	return uint32(ends), uint32(ends >> 32)
}

func (g *segment) lastKey(i int) []byte {
	_, from := g.start(i)
	_, to := g.start(i + 1)
	return g.lastKeys[from:to]
}

func (g *segment) block(i int) []byte {
	g.check()
	from, _ := g.start(i)
	to, _ := g.start(i + 1)
	return verified(g.blocks[from:to], "a block of segment", g.id)
}

// findBlock returns the first block that does not end before key, or blockCount.
func (g *segment) findBlock(key []byte) int {
	g.check()
	if bytes.Compare(key, g.first) <= 0 {
		return 0
	}
	if bytes.Compare(key, g.last) > 0 {
		return g.blockCount
	}
	want := abbreviate(key, g.shared)
	lo, hi := 0, g.blockCount-1
	for lo < hi {
		mid := (lo + hi) / 2
		a := binary.LittleEndian.Uint64(g.abbreviations[8*mid:])
		if a < want || a == want && bytes.Compare(g.lastKey(mid), key) < 0 {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo
}

// get looks up a key that is not after the last, without rebuilding the keys on the way.
func (g *segment) get(key []byte) (value []byte, tombstone, found bool) {
	matched := 0 // bytes that key shares with the record before, which was smaller
	for block := g.block(g.findBlock(key)); len(block) > 0; {
		var r packedRecord
		block = r.decode(block)
		if r.shared > matched {
			continue
		}
		switch bytes.Compare(r.suffix, key[r.shared:]) {
		case 0:
			return r.value, r.tombstone, true
		case 1:
			return nil, false, false
		}
		matched = r.shared + sharedPrefix(r.suffix, key[r.shared:])
	}
	return nil, false, false
}

// packedRecord is a record as a block holds it.
type packedRecord struct {
	shared        int
	suffix, value []byte
	tombstone     bool
}

// decode reads the first record of block, and returns the others.
func (r *packedRecord) decode(block []byte) []byte {
	var suffixLen, tag int
	if block[0]|block[1]|block[2] < 0x80 {
		r.shared, suffixLen, tag, block = int(block[0]), int(block[1]), int(block[2]), block[3:]
	} else {
		d := decoder(block)
		r.shared, suffixLen, tag = d.int(), d.int(), d.int()
		block = d
	}
	end := suffixLen + max(tag-1, 0)
	r.suffix, r.value, r.tombstone = block[:suffixLen], block[suffixLen:end:end], tag == 0
	return block[end:]
}
