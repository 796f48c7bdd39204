package store

import (
	"math/bits"
	"slices"
)

// sortedEntries lists in key order the entries numbered in [lo, hi) that no
// range deletion had removed when they were sorted.
type sortedEntries struct {
	lo, hi uint32
	order  []uint32
}

// ordered returns lists that together hold every entry. Each covers over four
// times as many as the next, so there are few, and a scan after every write
// sorts each entry only a logarithmic number of times.
func (m *memtable) ordered() []sortedEntries {
	m.sorting.Lock()
	defer m.sorting.Unlock()
	lo, hi, n := uint32(0), uint32(len(m.entries)), len(m.sorted)
	if n > 0 {
		lo = m.sorted[n-1].hi
	}
	if lo == hi {
		return m.sorted
	}
	for ; n > 0 && lo-m.sorted[n-1].lo <= 4*(hi-lo); n-- {
		lo = m.sorted[n-1].lo
	}
	m.sorted = append(m.sorted[:n], sortedEntries{lo, hi, m.sort(lo, hi)})
	return m.sorted
}

type sortItem struct {
	abbreviation uint64
	entry        uint32
}

func (m *memtable) sort(lo, hi uint32) []uint32 {
	items := make([]sortItem, 0, 2*(hi-lo))
	for n := lo; n < hi; n++ {
		if m.hiding(n) == nil {
			items = append(items, sortItem{entry: n})
		}
	}
	m.sortFrom(0, items, items[len(items):cap(items)])
	order := make([]uint32, len(items))
	for i, item := range items {
		order[i] = item.entry
	}
	return order
}

// sortFrom sorts keys that agree before offset, eight bytes at a time, so that
// it seldom has to leave items for the arena.
func (m *memtable) sortFrom(offset int, items, scratch []sortItem) {
	longest := 0
	for i := range items {
		key := m.key(items[i].entry)
		items[i].abbreviation = abbreviate(key, offset)
		longest = max(longest, len(key))
	}
	if longest <= offset { // they differ only in their number of trailing zeros
		slices.SortFunc(items, func(a, b sortItem) int { return len(m.key(a.entry)) - len(m.key(b.entry)) })
		return
	}
	radixSort(items, scratch)
	for i, j := 0, 0; i < len(items); i = j {
		for j < len(items) && items[j].abbreviation == items[i].abbreviation {
			j++
		}
		if j-i > 1 {
			m.sortFrom(offset+8, items[i:j], scratch)
		}
	}
}

func radixSort(items, scratch []sortItem) {
	if len(items) <= 32 {
		for i, item := range items {
			for ; i > 0 && items[i-1].abbreviation > item.abbreviation; i-- {
				items[i] = items[i-1]
			}
			items[i] = item
		}
		return
	}
	var differing uint64
	for _, item := range items {
		differing |= item.abbreviation ^ items[0].abbreviation
	}
	if differing == 0 {
		return
	}
	shift := max(bits.Len64(differing)-8, 0)
	var next [256]uint32
	for _, item := range items {
		next[byte(item.abbreviation>>shift)]++
	}
	var start uint32
	for digit, count := range next {
		next[digit], start = start, start+count
	}
	for _, item := range items {
		digit := byte(item.abbreviation >> shift)
		scratch[next[digit]] = item
		next[digit]++
	}
	copy(items, scratch)
	start = 0
	for _, end := range next {
		if end-start > 1 {
			radixSort(items[start:end], scratch)
		}
		start = end
	}
}
