package store

import (
	"bytes"
	"sort"
)

// memCursor walks one sorted list of a memory table.
type memCursor struct {
	table *memtable
	rest  []uint32
}

func (c *memCursor) seek(key []byte, r *record) bool {
	c.skipTo(key)
	return c.next(r)
}

func (c *memCursor) skipTo(key []byte) {
	c.rest = c.rest[sort.Search(len(c.rest), func(i int) bool {
		return bytes.Compare(c.table.key(c.rest[i]), key) >= 0
	}):]
}

func (c *memCursor) next(r *record) bool {
	for len(c.rest) > 0 {
		n := c.rest[0]
		if s := c.table.hiding(n); s != nil {
			// The deletion came after the sort, so it removed all of this list that it covers.
			c.skipTo(s.to)
			continue
		}
		c.rest = c.rest[1:]
		r.key = c.table.key(n)
		r.value, r.tombstone = c.table.value(n)
		return true
	}
	return false
}

// flushCursor is a memCursor that will be read to its end. Key order is random
// in memory, so it touches records a batch ahead, and their cache misses overlap.
type flushCursor struct {
	memCursor
	touched byte // keeps the loads from being optimized away
}

func (c *flushCursor) next(r *record) bool {
	const batch = 32
	if len(c.rest)%batch == 0 && len(c.rest) > 0 {
		var entries [batch]entry
		for i, n := range c.rest[:batch] {
			entries[i] = c.table.entries[n]
		}
		for _, e := range entries {
			if size := uint32(e.keyLen) + e.valueLen; size > 0 {
				b := c.table.arena[e.chunk][e.offset:]
				c.touched += b[0] + b[size/2] + b[size-1]
			}
		}
	}
	return c.memCursor.next(r)
}
