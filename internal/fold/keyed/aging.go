package keyed

import (
	"bytes"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// aging is a table in the store whose entries have a stamp, and are forgotten in that order.
// Since that happens at no deterministic moment, a reader must go by the stamp.
type aging struct {
	store  *store.Store
	prefix []byte
}

func (a aging) entryKey(name []byte) []byte { return slices.Concat(a.prefix, []byte{'e'}, name) }

func (a aging) queueKey(at vclock.Stamp) []byte {
	key := codec.Writer(slices.Concat(a.prefix, []byte{'q'}))
	key.Stamp(at)
	return key
}

func splitEntry(entry []byte) (at vclock.Stamp, value []byte) {
	r := codec.NewReader(entry)
	return r.Stamp(), r.Rest()
}

func (a aging) get(name []byte) (at vclock.Stamp, value []byte, found bool) {
	entry, found := a.store.Get(a.entryKey(name))
	at, value = splitEntry(entry)
	return at, value, found
}

// put adds or replaces an entry.
func (a aging) put(name []byte, at vclock.Stamp, value []byte) {
	var entry codec.Writer
	entry.Stamp(at)
	entry.Raw(value)
	a.store.Put(a.entryKey(name), entry)
	a.store.Put(append(a.queueKey(at), name...), nil)
}

// scan calls fn for the entries whose names have a prefix, with the rest of each name.
func (a aging) scan(prefix []byte, fn func(rest []byte, at vclock.Stamp, value []byte)) {
	from := a.entryKey(prefix)
	a.store.Scan(from, store.PrefixEnd(from), func(key, entry []byte) bool {
		at, value := splitEntry(entry)
		fn(key[len(from):], at, value)
		return true
	})
}

// forget deletes the entries below the horizon, and returns their names. Unless
// mayGo is nil, it stops at the first value for which that is false.
func (a aging) forget(horizon vclock.Stamp, mayGo func(value []byte) bool) (names [][]byte) {
	from, looked := a.queueKey(0), 0
	var last []byte
	a.store.Scan(from, a.queueKey(horizon), func(queued, _ []byte) bool {
		name := queued[len(from):]
		if at, value, found := a.get(name); found && at < horizon {
			if mayGo != nil && !mayGo(value) {
				return false
			}
			names = append(names, bytes.Clone(name))
		}
		last = append(last[:0], queued...)
		looked++
		return looked < forgetAtOnce
	})
	for _, name := range names {
		a.store.Delete(a.entryKey(name))
	}
	if last != nil {
		a.store.DeleteRange(from, append(last, 0))
	}
	return names
}
