package provisional

// A read can keep sets that are too large for memory in the table's store. They may be dropped between two reads.

// setsPrefix comes after the two generations.
const setsPrefix = 2

// Sets are numbered from 1.
type sets struct {
	// The sets after dropped, up to last, exist, and hold so many values.
	dropped, last uint64
	values        int
}

// NewSet returns an empty set for about so many values. So that the disk holds no more
// than a few such sets, it may drop all the others.
func (t *Table) NewSet(values int) (set uint64) {
	if t.sets.values > 3*values {
		t.DropSets()
	}
	t.sets.last++
	return t.sets.last
}

// HasSet reports whether a set still exists.
func (t *Table) HasSet(s uint64) bool { return s > t.sets.dropped }

// AddToSet adds a value, and reports whether it is new.
func (t *Table) AddToSet(s uint64, value string) (added bool) {
	key := append(t.buf[:0], setsPrefix)
	key.Fixed(s)
	t.buf = append(key, value...)
	if _, found := t.store.Get(t.buf); found {
		return false
	}
	t.store.Put(t.buf, nil)
	t.sets.values++
	_ = t.spill() // Locked reports the store's failure
	return true
}

// DropSets deletes every set.
func (t *Table) DropSets() {
	if t.sets.last > t.sets.dropped {
		t.store.DeleteRange([]byte{setsPrefix}, []byte{setsPrefix + 1})
		t.sets = sets{dropped: t.sets.last, last: t.sets.last}
	}
}
