package windows

import (
	"cmp"
	"slices"

	"replicator/internal/fold/task"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/windowing"
)

// table is one generation of a rule's windows. Each computation from history
// fills a new one.
//
// A window is stored under its key and its slot, which is its end. The slot of a key's
// latest session is windowing.Latest instead, so that it grows in place. A timer is
// stored under its end and its key, and may be stale.
type table struct {
	timerQueue
	windows, distinct, replaced []byte
	// omissions, second, carry and outputs are one key each.
	omissions, second, carry, outputs []byte

	// cache holds decoded windows by key and end, and dirty those that the store lacks.
	cache cache
	dirty []string

	key, value []byte
	err        error
}

func newTable(state *store.Store, rule string, generation uint64) *table {
	prefix := func(part byte) []byte {
		key := keyspace.Windows.Named(rule)
		key.Fixed(generation)
		return slices.Clip(append(key, part))
	}
	return &table{
		timerQueue: loadTimers(state, prefix('t')), windows: prefix('w'), distinct: prefix('m'), replaced: prefix('r'),
		omissions: prefix('o'), second: prefix('2'), carry: prefix('c'), outputs: prefix('f'), cache: newCache(),
	}
}

func (t *table) drop() {
	all := t.windows[:len(t.windows)-1]
	t.store.DeleteRange(all, store.PrefixEnd(all))
}

func (t *table) failure() error { return cmp.Or(t.err, t.store.Err()) }

// storeKey is valid until the next call.
func (t *table) storeKey(key []byte, slot windowing.Time) []byte {
	t.key = task.AppendTime(append(append(t.key[:0], t.windows...), key...), slot)
	return t.key
}

func (t *table) decode(data []byte) *window {
	w, err := decodeWindow(data)
	t.err = cmp.Or(t.err, err)
	return w
}

// get returns the window in a slot, or nil. After changing it, call keep or put.
func (t *table) get(key []byte, slot windowing.Time) *window {
	full := t.storeKey(key, slot)
	if w := t.cache.get(full[len(t.windows):]); w != nil {
		return w
	}
	if data, found := t.store.Get(full); found {
		return t.decode(data)
	}
	return nil
}

// warm speeds up the get of each sample's first window.
func (t *table) warm(samples []sample) {
	hashes := make([]uint64, 0, readAhead)
	for i := range samples {
		if s := &samples[i]; s.selected {
			t.key = task.AppendTime(append(t.key[:0], s.key...), s.spans[0].End)
			hashes = append(hashes, hashName(t.key))
		}
	}
	t.cache.warm(hashes)
}

// keep puts a window in the cache, to be written later.
func (t *table) keep(key []byte, slot windowing.Time, w *window) {
	size := len(key) + w.size()
	t.cache.bytes += size - w.counted
	w.counted = size
	if !w.dirty {
		name := t.cache.set(t.storeKey(key, slot)[len(t.windows):], w)
		t.dirty = append(t.dirty, name)
		w.dirty = true
	}
}

// put writes a window to the store at once. The cache must not hold another window for its slot.
func (t *table) put(key []byte, slot windowing.Time, w *window) {
	t.value = w.encode(t.value[:0])
	t.store.Put(t.storeKey(key, slot), t.value)
}

func (t *table) remove(key []byte, slot windowing.Time) {
	full := t.storeKey(key, slot)
	t.cache.remove(full[len(t.windows):])
	t.store.Delete(full)
}

func (t *table) flush() {
	for _, name := range t.dirty {
		t.key = append(append(t.key[:0], t.windows...), name...)
		if w := t.cache.get(t.key[len(t.windows):]); w != nil {
			t.value = w.encode(t.value[:0])
			t.store.Put(t.key, t.value)
			w.dirty = false
		}
	}
	t.dirty = t.dirty[:0]
}

// find returns the window with the given end, and its slot.
func (t *table) find(key []byte, end windowing.Time, sessions bool) (*window, windowing.Time) {
	if w := t.get(key, end); w != nil || !sessions {
		return w, end
	}
	if w := t.get(key, windowing.Latest); w != nil && w.End == end {
		return w, windowing.Latest
	}
	return nil, end
}

// scan calls fn for the flushed windows from one position to another, in order
// of key and slot. A position is a key and a slot, or a prefix of these.
func (t *table) scan(from, to []byte, fn func(key []byte, slot windowing.Time, w *window) bool) {
	end := store.PrefixEnd(t.windows)
	if to != nil {
		end = append(t.windows, to...)
	}
	t.store.Scan(append(t.windows, from...), end, func(full, data []byte) bool {
		split, w := len(full)-task.TimeSize, t.decode(data)
		return w != nil && fn(full[len(t.windows):split], task.DecodeTime(full[split:]), w)
	})
}

// scanKey calls fn for the windows of one key that end after the given time.
func (t *table) scanKey(key []byte, after windowing.Time, fn func(slot windowing.Time, w *window) bool) {
	key = slices.Clip(key)
	t.scan(task.AppendTime(key, after.Add(1)), task.AppendTime(key, windowing.Latest.Add(1)), func(k []byte, slot windowing.Time, w *window) bool {
		return len(k) != len(key) || !after.Before(w.End) || fn(slot, w)
	})
}

func (t *table) hasKey(key []byte) (found bool) {
	t.scanKey(key, windowing.Earliest, func(windowing.Time, *window) bool {
		found = true
		return false
	})
	return found
}
