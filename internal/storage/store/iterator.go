package store

import "bytes"

// record is a key with its value or its tombstone.
type record struct {
	key, value []byte
	tombstone  bool
}

// cursor yields records in key order, and only moves forward. A record is valid
// until the cursor moves again.
type cursor interface {
	seek(key []byte, r *record) bool
	next(r *record) bool
}

// source is a cursor within an iterator.
type source struct {
	record
	cursor       cursor
	abbreviation uint64
	age          int
	deleted      [2]spans // range deletions in newer memory tables
}

// skipDeleted takes the result of a move, and moves on past deleted ranges.
func (s *source) skipDeleted(ok bool) bool {
	for ok {
		hidden := s.deleted[0].covering(s.key)
		if hidden == nil {
			hidden = s.deleted[1].covering(s.key)
		}
		if hidden == nil {
			s.abbreviation = abbreviate(s.key, 0)
			return true
		}
		ok = s.cursor.seek(hidden.to, &s.record)
	}
	return false
}

func (s *source) compare(t *source) int {
	switch {
	case s.abbreviation < t.abbreviation:
		return -1
	case s.abbreviation > t.abbreviation:
		return 1
	}
	return bytes.Compare(s.key, t.key)
}

// iterator merges cursors, and yields the newest record of each key.
type iterator struct {
	sources []*source // by key, then newest first; exhausted ones are removed
	added   int
	passed  int // bytes of all records passed, including replaced ones
}

// add takes a cursor that is older than those added before, starting at from.
func (it *iterator) add(c cursor, from []byte, deleted [2]spans) {
	s := &source{cursor: c, age: it.added, deleted: deleted}
	it.added++
	if !s.skipDeleted(c.seek(from, &s.record)) {
		return
	}
	it.sources = append(it.sources, nil)
	copy(it.sources[1:], it.sources)
	it.sources[0] = s
	it.sink(0)
}

// current returns nil at the end.
func (it *iterator) current() *source {
	if len(it.sources) == 0 {
		return nil
	}
	return it.sources[0]
}

func (it *iterator) next() {
	for len(it.sources) > 1 && it.sources[1].compare(it.sources[0]) == 0 {
		it.advance(1)
	}
	it.advance(0)
}

func (it *iterator) advance(i int) {
	s := it.sources[i]
	it.passed += len(s.key) + len(s.value)
	if s.skipDeleted(s.cursor.next(&s.record)) {
		it.sink(i)
	} else {
		it.sources = append(it.sources[:i], it.sources[i+1:]...)
	}
}

// sink moves source i back to its place. There are too few for a heap to pay.
func (it *iterator) sink(i int) {
	s := it.sources[i]
	for ; i+1 < len(it.sources); i++ {
		t := it.sources[i+1]
		if c := s.compare(t); c < 0 || c == 0 && s.age < t.age {
			break
		}
		it.sources[i] = t
	}
	it.sources[i] = s
}
