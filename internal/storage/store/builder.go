package store

import (
	"encoding/binary"
)

// builder packs ascending records into segments.
type builder struct {
	blockSize, segmentSize int
	nextID                 uint64

	// built holds finished segments until they are written. They point at their
	// values on the heap until then.
	built []builtSegment
	spare [][]byte // buffers of written segments, for reuse

	first, last      []byte
	hashes           []uint64
	tombstones       int
	blocks, lastKeys []byte
	ends             []uint64
	blockStart       int
	lookup           []byte
	parts            []part // all that was finished since take
}

type builtSegment struct {
	*segment
	value []byte
}

func (b *builder) add(r *record) {
	if len(b.hashes) == 0 {
		b.first = append(b.first[:0], r.key...)
	}
	if len(r.value) > b.blockSize {
		b.endBlock() // so that reading its neighbours does not mean verifying it
	}
	shared, tag := 0, len(r.value)+1
	if len(b.blocks) > b.blockStart {
		shared = sharedPrefix(b.last, r.key)
	}
	if r.tombstone {
		tag = 0
		b.tombstones++
	}
	b.blocks = appendInts(b.blocks, shared, len(r.key)-shared, tag)
	b.blocks = append(append(b.blocks, r.key[shared:]...), r.value...)
	b.last = append(b.last[:0], r.key...)
	b.hashes = append(b.hashes, filterHash(r.key))
	if len(b.blocks)-b.blockStart >= b.blockSize {
		b.endBlock()
		if len(b.blocks)+len(b.lastKeys) >= b.segmentSize {
			b.endSegment()
		}
	}
}

func (b *builder) endBlock() {
	if len(b.blocks) == b.blockStart {
		return
	}
	b.blocks = appendChecksum(b.blocks, b.blockStart)
	b.blockStart = len(b.blocks)
	b.lastKeys = append(b.lastKeys, b.last...)
	b.ends = append(b.ends, uint64(len(b.lastKeys))<<32|uint64(len(b.blocks)))
}

func (b *builder) endSegment() {
	if len(b.hashes) == 0 {
		return
	}
	b.endBlock()
	b.lookup = appendFilter(b.lookup[:0], b.hashes)
	filterLen := len(b.lookup)
	shared, keyStart := sharedPrefix(b.first, b.last), uint64(0)
	for _, end := range b.ends {
		b.lookup = binary.LittleEndian.AppendUint64(b.lookup, abbreviate(b.lastKeys[keyStart:end>>32], shared))
		keyStart = end >> 32
	}
	for _, end := range b.ends {
		b.lookup = binary.LittleEndian.AppendUint64(b.lookup, end)
	}
	b.lookup = appendChecksum(append(b.lookup, b.lastKeys...), 0)

	head := binary.AppendUvarint(nil, b.nextID)
	head = appendInts(head, len(b.hashes), b.tombstones, len(b.ends), filterLen, len(b.lookup), len(b.blocks))
	head = appendChecksum(appendBytes(appendBytes(head, b.first), b.last), 0)
	value := binary.LittleEndian.AppendUint32(b.buffer(4+len(head)+len(b.lookup)+len(b.blocks)), uint32(len(head)))
	value = append(append(append(value, head...), b.lookup...), b.blocks...)

	g := readSegment(b.nextID, value)
	b.built = append(b.built, builtSegment{g, value})
	b.parts = append(b.parts, part{segment: g})
	b.nextID++
	b.hashes, b.blocks, b.lastKeys, b.ends = b.hashes[:0], b.blocks[:0], b.lastKeys[:0], b.ends[:0]
	b.tombstones, b.blockStart = 0, 0
}

func (b *builder) buffer(size int) []byte {
	if n := len(b.spare) - 1; n >= 0 {
		buf := b.spare[n]
		b.spare = b.spare[:n]
		if cap(buf) >= size {
			return buf[:0]
		}
	}
	return make([]byte, 0, size+size/32)
}

// adopt appends a stored segment as it is.
func (b *builder) adopt(p part) {
	b.endSegment()
	b.parts = append(b.parts, p)
}

// take ends the output and returns it.
func (b *builder) take() []part {
	b.endSegment()
	parts := b.parts
	b.parts = nil
	return parts
}

// written takes back the buffers of the built segments, which now point into the file.
func (b *builder) written() {
	for _, g := range b.built {
		if cap(g.value) <= 2*b.segmentSize {
			b.spare = append(b.spare, g.value)
		}
	}
	b.built = nil
}

// freeBuffers keeps an idle store from holding memory.
func (b *builder) freeBuffers() {
	*b = builder{blockSize: b.blockSize, segmentSize: b.segmentSize, nextID: b.nextID}
}
