package store

import (
	"bytes"
	"slices"
)

// part is a segment less the ranges that were deleted from it, or merged out of it.
type part struct {
	*segment
	dead      spans // none reaches past the last key
	deadBytes int   // estimated to the block
}

// run is an immutable list of parts with ascending, disjoint keys.
type run struct {
	parts []part
	// draining is set on the inputs of an unfinished merge. Its output is the next
	// older run that is not draining.
	draining bool

	lasts               []uint64 // each part's last key, abbreviated
	size                int64    // bytes, less the dead ones
	records, tombstones int64
}

func newRun(parts []part, draining bool) *run {
	r := &run{parts: parts, draining: draining, lasts: make([]uint64, len(parts))}
	for i, p := range parts {
		r.lasts[i] = abbreviate(p.last, 0)
		r.size += int64(p.size - p.deadBytes)
		r.records += int64(p.records)
		r.tombstones += int64(p.tombstones)
	}
	return r
}

// find returns the index of the first part that does not end before key.
func (r *run) find(key []byte) int {
	want := abbreviate(key, 0)
	lo, hi := 0, len(r.lasts)
	for lo < hi {
		mid := int(uint(lo+hi) / 2)
		if a := r.lasts[mid]; a < want || a == want && bytes.Compare(r.parts[mid].last, key) < 0 {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo
}

// candidate returns the segment that may hold key, or nil if the run does not.
func (r *run) candidate(key []byte, hash uint64) *segment {
	if i := r.find(key); i < len(r.parts) {
		if p := &r.parts[i]; p.mayHold(hash) && bytes.Compare(p.first, key) <= 0 && p.dead.covering(key) == nil {
			return p.segment
		}
	}
	return nil
}

// without returns the run less the given keys. No segment is rewritten: one
// that has nothing left is dropped, and the others remember what they lost.
func (r *run) without(deleted spans) *run {
	if len(deleted) == 0 {
		return r
	}
	parts := make([]part, 0, len(r.parts))
	for _, p := range r.parts {
		if p, alive := p.without(deleted); alive {
			parts = append(parts, p)
		}
	}
	return newRun(parts, r.draining)
}

func (p part) without(deleted spans) (_ part, alive bool) {
	var hits spans
	for _, s := range deleted[deleted.after(p.first):] {
		if bytes.Compare(s.from, p.last) > 0 {
			break
		}
		if bytes.Compare(s.from, p.first) <= 0 && bytes.Compare(s.to, p.last) > 0 {
			return p, false
		}
		if key, ok := p.ceiling(s.from); ok && bytes.Compare(key, s.to) < 0 {
			if bytes.Compare(s.to, p.last) > 0 {
				s.to = slices.Concat(p.last, []byte{0})
			}
			hits = append(hits, s)
		}
	}
	if len(hits) == 0 {
		return p, true
	}
	p.dead, p.deadBytes = union(p.dead, hits), 0
	for _, s := range p.dead {
		from, _ := p.start(p.findBlock(s.from))
		to, _ := p.start(p.findBlock(s.to))
		p.deadBytes += int(to - from)
	}
	_, alive = p.ceiling(nil)
	return p, alive
}

// ceiling returns the least key of the part that is not below key.
func (p part) ceiling(key []byte) ([]byte, bool) {
	c := runCursor{run: newRun([]part{p}, false)}
	var r record
	ok := c.seek(key, &r)
	return r.key, ok
}

// runCursor walks the records of a run.
type runCursor struct {
	run         *run
	part, block int    // what to read when rest is used up
	rest        []byte // the remainder of the current block
	key         []byte
	atStart     bool // the current record is the first of its part
}

func (c *runCursor) seek(key []byte, r *record) bool {
	c.jump(key)
	return c.advance(key, r)
}

func (c *runCursor) next(r *record) bool { return c.advance(nil, r) }

// jump moves to the start of the block where key belongs.
func (c *runCursor) jump(key []byte) {
	c.rest = nil
	c.part = c.run.find(key)
	if c.part < len(c.run.parts) {
		c.block = c.run.parts[c.part].findBlock(key)
	}
}

// advance reads the next record that is neither dead nor below floor.
func (c *runCursor) advance(floor []byte, r *record) bool {
	for c.part < len(c.run.parts) {
		p := &c.run.parts[c.part]
		c.atStart = c.block == 0
		if len(c.rest) == 0 {
			if c.block == p.blockCount {
				c.part, c.block = c.part+1, 0
				continue
			}
			c.rest = p.block(c.block)
			c.block++
		}
		var packed packedRecord
		c.rest = packed.decode(c.rest)
		c.key = append(c.key[:packed.shared], packed.suffix...)
		if floor != nil && bytes.Compare(c.key, floor) < 0 {
			continue
		}
		if s := p.dead.covering(c.key); s != nil {
			floor, c.rest, c.block = s.to, nil, p.findBlock(s.to)
			continue
		}
		r.key, r.value, r.tombstone = c.key, packed.value, packed.tombstone
		return true
	}
	return false
}
