package store

import (
	"bytes"
	"hash/maphash"
	"sync"
)

const (
	minChunk = 4 << 10
	maxChunk = 128 << 10
	minSlots = 64
)

// The seed keeps chosen keys from colliding. No result depends on it.
var memtableSeed = maphash.MakeSeed()

// memtable holds the writes of one checkpoint, in memory that the garbage
// collector need not trace. Bytes in the arena never change, so a value that
// was handed out stays valid.
type memtable struct {
	arena      [][]byte
	filling    int      // the chunk of arena that takes small records
	entries    []entry  // one for each key, and one more if it returns after a range deletion
	slots      []uint64 // open addressing: 32 bits of hash, then the entry's number plus one
	deleted    spans
	arenaBytes int
	spanBytes  int

	sorting sync.Mutex // concurrent scans race to extend sorted
	sorted  []sortedEntries
}

// entry locates a key and the value that follows it.
type entry struct {
	chunk, offset uint32
	valueLen      uint32
	keyLen        uint16
	tombstone     bool
}

// newMemtable returns a table that expects about the given number of keys.
func newMemtable(keys int) *memtable {
	slots := minSlots
	for slots < 2*keys {
		slots *= 2
	}
	return &memtable{slots: make([]uint64, slots), entries: make([]entry, 0, keys), arena: [][]byte{nil}}
}

func (m *memtable) empty() bool { return len(m.entries) == 0 && len(m.deleted) == 0 }

// heap charges each entry for itself, its share of slots and its place in the
// sort order. Room reserved for expected keys counts as it fills.
func (m *memtable) heap() int { return m.arenaBytes + m.spanBytes + 44*len(m.entries) }

func (m *memtable) key(n uint32) []byte {
	e := &m.entries[n]
	return m.arena[e.chunk][e.offset : e.offset+uint32(e.keyLen)]
}

func (m *memtable) value(n uint32) (value []byte, tombstone bool) {
	e := &m.entries[n]
	start := e.offset + uint32(e.keyLen)
	return m.arena[e.chunk][start : start+e.valueLen : start+e.valueLen], e.tombstone
}

// hiding returns the range deletion that removed entry n, or nil.
func (m *memtable) hiding(n uint32) *span {
	if len(m.deleted) == 0 {
		return nil
	}
	if s := m.deleted.covering(m.key(n)); s != nil && n < s.before {
		return s
	}
	return nil
}

func slotHash(key []byte) uint32 { return uint32(maphash.Bytes(memtableSeed, key)) }

// slot returns the slot that holds key, or the empty one where it belongs.
func (m *memtable) slot(key []byte, hash uint32) *uint64 {
	mask := uint32(len(m.slots) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		s := &m.slots[i]
		if *s == 0 || uint32(*s>>32) == hash && bytes.Equal(m.key(uint32(*s)-1), key) {
			return s
		}
	}
}

// get reports with known whether the table decides the fate of key.
func (m *memtable) get(key []byte) (value []byte, found, known bool) {
	if m.empty() {
		return nil, false, false
	}
	if s := *m.slot(key, slotHash(key)); s != 0 && m.hiding(uint32(s)-1) == nil {
		if value, tombstone := m.value(uint32(s) - 1); !tombstone {
			return value, true, true
		}
		return nil, false, true
	}
	return nil, false, m.deleted.covering(key) != nil
}

func (m *memtable) set(key, value []byte, tombstone bool) {
	hash := slotHash(key)
	s := m.slot(key, hash)
	chunk := m.room(len(key) + len(value))
	e := entry{uint32(chunk), uint32(len(m.arena[chunk])), uint32(len(value)), uint16(len(key)), tombstone}
	m.arena[chunk] = append(append(m.arena[chunk], key...), value...)
	if *s != 0 && m.hiding(uint32(*s)-1) == nil {
		m.entries[uint32(*s)-1] = e
		return
	}
	m.entries = append(m.entries, e)
	*s = uint64(hash)<<32 | uint64(len(m.entries))
	if 3*len(m.entries) > 2*len(m.slots) {
		m.growSlots()
	}
}

// room returns a chunk with space for size bytes.
func (m *memtable) room(size int) int {
	if c := m.arena[m.filling]; size < cap(c)-len(c) {
		return m.filling
	}
	if size < maxChunk/8 {
		size = max(size, min(max(m.arenaBytes, minChunk), maxChunk))
		m.filling = len(m.arena)
	}
	m.arena = append(m.arena, make([]byte, 0, size))
	m.arenaBytes += size
	return len(m.arena) - 1
}

func (m *memtable) growSlots() {
	slots := make([]uint64, 2*len(m.slots))
	mask := uint32(len(slots) - 1)
	for _, s := range m.slots {
		if s == 0 {
			continue
		}
		i := uint32(s>>32) & mask
		for slots[i] != 0 {
			i = (i + 1) & mask
		}
		slots[i] = s
	}
	m.slots = slots
}

func (m *memtable) deleteRange(from, to []byte) {
	const spanSize = 56
	m.deleted = m.deleted.overlay(span{from, to, uint32(len(m.entries))})
	m.spanBytes += spanSize + len(from) + len(to)
}
