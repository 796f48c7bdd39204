package dedup

import "runtime"

// A table holds in memory what was added between two calls of Freeze.
type table struct {
	entries []entry
	// slots is an open-addressing index: the top half of a key's hi, then one
	// more than the entry's index. Homes ascend with the key and probes never
	// wrap, so the slots are always nearly sorted.
	slots  []uint64
	homes  int
	usual  int // the capacity that a table reaches if it is frozen as soon as it is full
	newest int64

	// These are set by Freeze.
	kept         int   // the entries that go to the file
	expireBefore int64 // runs below this go when the table is flushed
}

const tagMask = 0xffffffff << 32

func newTable(spillAt int) *table {
	t := &table{usual: spillAt + spillAt/16}
	t.reset()
	return t
}

// reset empties the table, and keeps its arrays unless a burst has swollen them.
func (t *table) reset() {
	if cap(t.entries) > t.usual {
		t.entries, t.slots, t.homes = nil, nil, 0
	}
	clear(t.slots)
	*t = table{entries: t.entries[:0], slots: t.slots, homes: t.homes, usual: t.usual, newest: never}
}

func (t *table) insert(e entry) {
	if len(t.entries) == cap(t.entries) {
		t.grow()
	}
	t.entries = append(t.entries, e)
	t.newest = max(t.newest, e.Time)
	t.link(e.hi, len(t.entries))
}

func (t *table) link(hi uint64, number int) {
	i := scale(hi, t.homes)
	for i < len(t.slots) && t.slots[i] != 0 {
		i++
	}
	if i == len(t.slots) {
		t.slots = append(t.slots, 0)
	}
	t.slots[i] = hi&tagMask | uint64(number)
}

func (t *table) grow() {
	n := len(t.entries)
	size := n + n/2 + 1
	if n < t.usual {
		// Each step copies and links every entry again, so there are few.
		size = max(8*n, 1024)
		if size > t.usual/4 {
			size = t.usual
		}
	}
	t.resize(size)
}

func (t *table) resize(size int) {
	t.entries = append(make([]entry, 0, size), t.entries...)
	t.homes = 2 * size
	t.slots = make([]uint64, t.homes, t.homes+64)
	for i := range t.entries {
		t.link(t.entries[i].hi, i+1)
	}
}

// warm loads the home slot of each key. With no branch that depends on them the
// cache misses overlap, which those of find and link cannot.
func (t *table) warm(keys []key) {
	if len(t.slots) == 0 {
		return
	}
	var sum uint64
	for _, k := range keys {
		sum += t.slots[scale(k.hi, t.homes)]
	}
	runtime.KeepAlive(sum)
}

// find appends a match for every record of each key.
func (t *table) find(keys []key, matches []Match) []Match {
	t.warm(keys)
	for i, k := range keys {
		for _, slot := range t.slots[scale(k.hi, t.homes):] {
			if slot == 0 {
				break
			}
			if (slot^k.hi)&tagMask != 0 {
				continue
			}
			if e := &t.entries[uint32(slot)-1]; e.key == k {
				matches = append(matches, Match{i, e.Record})
			}
		}
	}
	return matches
}

// sorted returns the kept entries in key order. It does not change the
// table, which is still being searched.
func (t *table) sorted() *tableSource {
	order := make([]uint64, len(t.entries)+1)
	n := 0
	for _, slot := range t.slots {
		order[n] = slot
		if uint32(slot)-1 < uint32(t.kept) { // an empty slot wraps, and fails
			n++
		}
	}
	order = order[:n]
	for i := 1; i < n; i++ {
		slot, j := order[i], i
		for ; j > 0 && t.before(slot, order[j-1]); j-- {
			order[j] = order[j-1]
		}
		order[j] = slot
	}
	return &tableSource{entries: t.entries, order: order}
}

func (t *table) before(a, b uint64) bool {
	if (a^b)&tagMask != 0 {
		return a < b
	}
	return t.entries[uint32(a)-1].hi < t.entries[uint32(b)-1].hi
}
