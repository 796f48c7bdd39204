package store

import (
	"bytes"
	"runtime/debug"
)

// Get returns the value of key. The value must not be modified, and stays valid
// for as long as the caller keeps it. On damage, Get finds nothing and sets Err.
func (s *Store) Get(key []byte) ([]byte, bool) {
	value, found := s.get(key)
	s.touch(1, len(key)+len(value))
	return value, found
}

func (s *Store) get(key []byte) ([]byte, bool) {
	if value, found, known := s.active.get(key); known {
		return value, found
	}
	if f := s.frozen.Load(); f != nil {
		if value, found, known := f.get(key); known {
			return value, found
		}
	}
	return s.getStored(key)
}

func (s *Store) getStored(key []byte) ([]byte, bool) {
	v := s.acquire()
	if v == nil {
		return nil, false
	}
	faults := debug.SetPanicOnFault(true)
	defer func() {
		debug.SetPanicOnFault(faults)
		if p := recover(); p != nil {
			_ = s.fail(s.file.Damage(p))
		}
		s.release(v)
	}()
	hash := filterHash(key)
	for _, r := range v.runs {
		g := r.candidate(key, hash)
		if g == nil {
			continue
		}
		value, tombstone, found := g.get(key)
		if tombstone {
			break
		}
		if found {
			clone := make([]byte, len(value))
			copy(clone, value)
			return clone, true
		}
	}
	return nil, false
}

// Scan calls fn for the keys in [from, to) in ascending order, until it returns
// false. A nil to means no end. Key and value are valid only during the call,
// and must not be modified. fn may call Get and Scan, but must not write. On
// damage, Scan stops early and sets Err.
func (s *Store) Scan(from, to []byte, fn func(key, value []byte) bool) {
	// The frozen table is cleared after its run is published, so loading it
	// first may see its writes twice, which is harmless, but cannot miss them.
	frozen := s.frozen.Load()
	v := s.acquire()
	if v == nil {
		return
	}
	defer s.release(v)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	calling := false
	defer func() {
		if calling {
			return // a panic in fn is the caller's own
		}
		if p := recover(); p != nil {
			_ = s.fail(s.file.Damage(p))
		}
	}()

	it := iterator{sources: make([]*source, 0, 16)}
	var deleted [2]spans
	it.addTable(s.active, from, deleted)
	deleted[0] = s.active.deleted
	if frozen != nil {
		it.addTable(frozen.memtable, from, deleted)
		deleted[1] = frozen.deleted
	}
	for _, r := range v.runs {
		if i := r.find(from); i < len(r.parts) && (to == nil || bytes.Compare(r.parts[i].first, to) < 0) {
			it.add(&runCursor{run: r}, from, deleted)
		}
	}
	for ; it.current() != nil; it.next() {
		r := it.current()
		if to != nil && bytes.Compare(r.key, to) >= 0 {
			return
		}
		s.touch(1, len(r.key)+len(r.value))
		if r.tombstone {
			continue
		}
		calling = true
		if !fn(r.key[:len(r.key):len(r.key)], r.value) {
			return
		}
		calling = false
	}
}

func (it *iterator) addTable(m *memtable, from []byte, deleted [2]spans) {
	for _, list := range m.ordered() {
		it.add(&memCursor{m, list.order}, from, deleted)
	}
}
