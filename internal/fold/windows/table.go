package windows

import (
	"bytes"
	"cmp"
	"slices"

	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/windowing"
)

// table is one generation of a rule's windows. Each computation from history
// fills a new one.
//
// A window is stored under its key and its end. A key's latest session is stored
// under windowing.Latest instead, so that it grows in place. A timer is stored
// under its end and its key, and may be stale.
type table struct {
	store                    *store.Store
	windows, timers, members []byte

	// cache holds decoded windows by key and end, and dirty those that the store lacks.
	cache cache
	dirty []string
	// nextTimer is the end of the first timer, or windowing.Latest.
	nextTimer windowing.Time

	key, value []byte
	err        error
}

func newTable(state *store.Store, rule string, generation uint64) *table {
	prefix := func(part byte) []byte {
		key := keyspace.Windows.Named(rule)
		key.Fixed(generation)
		return slices.Clip(append(key, part))
	}
	t := &table{store: state, windows: prefix('w'), timers: prefix('t'), members: prefix('m'), cache: newCache()}
	t.firstTimers(windowing.Earliest, 0)
	return t
}

func (t *table) drop() {
	all := t.windows[:len(t.windows)-1]
	t.store.DeleteRange(all, store.PrefixEnd(all))
}

func (t *table) failure() error { return cmp.Or(t.err, t.store.Err()) }

// storeKey is valid until the next call.
func (t *table) storeKey(key []byte, slot windowing.Time) []byte {
	t.key = slot.Append(append(append(t.key[:0], t.windows...), key...))
	return t.key
}

func (t *table) decode(data []byte) *window {
	w, err := decodeWindow(data)
	t.err = cmp.Or(t.err, err)
	return w
}

// get returns the window in a slot, or nil. One that is changed must be put.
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
			t.key = s.spans[0].End.Append(append(t.key[:0], s.key...))
			hashes = append(hashes, hashName(t.key))
		}
	}
	t.cache.warm(hashes)
}

// keep puts a window in the cache, to be written later.
func (t *table) keep(key []byte, slot windowing.Time, w *window) {
	if !w.dirty {
		w.dirty, t.dirty = true, append(t.dirty, t.cache.set(t.storeKey(key, slot)[len(t.windows):], w))
	}
}

// put writes a window at once. The cache has either that very window or none for its slot.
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
		split, w := len(full)-windowing.TimeSize, t.decode(data)
		return w != nil && fn(full[len(t.windows):split], windowing.DecodeTime(full[split:]), w)
	})
}

// scanKey calls fn for the windows of one key that end after the given time.
func (t *table) scanKey(key []byte, after windowing.Time, fn func(slot windowing.Time, w *window) bool) {
	key = slices.Clip(key)
	t.scan(after.Add(1).Append(key), windowing.Latest.Add(1).Append(key), func(k []byte, slot windowing.Time, w *window) bool {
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

// timer names a window that is to be closed.
type timer struct {
	end windowing.Time
	key string
}

func (a timer) compare(b timer) int { return cmp.Or(a.end.Compare(b.end), cmp.Compare(a.key, b.key)) }

func (t *table) timerKey(at timer) []byte { return append(at.end.Append(t.timers), at.key...) }

func (t *table) arm(at timer) {
	t.store.Put(t.timerKey(at), nil)
	t.nextTimer = t.nextTimer.Min(at.end)
}

// firstTimers removes and returns up to limit timers that the watermark has reached.
func (t *table) firstTimers(watermark windowing.Time, limit int) (due []timer) {
	t.nextTimer = windowing.Latest
	t.store.Scan(t.timers, store.PrefixEnd(t.timers), func(full, _ []byte) bool {
		full = full[len(t.timers):]
		at := timer{windowing.DecodeTime(full), string(full[windowing.TimeSize:])}
		if len(due) == limit || watermark.Before(at.end) {
			t.nextTimer = at.end
			return false
		}
		due = append(due, at)
		return true
	})
	if len(due) > 0 {
		t.store.DeleteRange(t.timers, append(t.timerKey(due[len(due)-1]), 0))
	}
	return due
}

func (t *table) setPrefix(key []byte, w *window) []byte {
	return slices.Clip(w.set.Append(append(t.members, key...)))
}

func (t *table) hasMember(key []byte, w *window, member string) bool {
	_, found := t.store.Get(append(t.setPrefix(key, w), member...))
	return found
}

func (t *table) addMember(key []byte, w *window, member string) {
	if !t.hasMember(key, w, member) {
		t.store.Put(append(t.setPrefix(key, w), member...), nil)
		w.aggregates[member[0]].CountDistinct()
	}
}

// eachMember calls fn for a window's distinct values. fn may write.
func (t *table) eachMember(key []byte, w *window, fn func(member string)) {
	const atOnce = 4096
	prefix := t.setPrefix(key, w)
	for from := prefix; from != nil; {
		var members []string
		start := from
		from = nil
		t.store.Scan(start, store.PrefixEnd(prefix), func(full, _ []byte) bool {
			if len(members) == atOnce {
				from = bytes.Clone(full)
				return false
			}
			members = append(members, string(full[len(prefix):]))
			return true
		})
		for _, member := range members {
			fn(member)
		}
	}
}
