package joins

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/fold/task"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
	"replicator/windowing"
)

// One Tidy deletes at most forgetAtOnce entries, with forgetBytes of keys.
const (
	forgetAtOnce = 1 << 18
	forgetBytes  = 16 << 20
)

// table is a join's part of the store. Each entry is named by exactly one timer,
// or else is in the aging queue, to be deleted once it is below the horizon.
type table struct {
	store *store.Store
	// These are prefixes. entries and their large events go by id, timers by time
	// and key, aging and notes by stamp, and the backlog by place.
	entries, large, timers, aging, notes, backlog []byte
	// arrival is the key of an arrival that is half done.
	arrival []byte
	// written counts the bytes of entries and timers that the current step has stored or deleted.
	written int
	// nextTimer is no later than the first timer, and is windowing.Latest only if there is none.
	nextTimer windowing.Time

	key, value []byte
	err        error
}

func newTable(state *store.Store, rule string) table {
	prefix := func(part byte) []byte { return slices.Clip(append(keyspace.Joins.Named(rule), part)) }
	return table{
		store: state, entries: prefix('e'), timers: prefix('t'), aging: prefix('a'), notes: prefix('n'), backlog: prefix('b'),
		large: prefix('l'), arrival: prefix('p'), nextTimer: windowing.Latest,
	}
}

func (t *table) failure() error { return cmp.Or(t.store.Err(), t.err) }

// clear deletes all but the notes.
func (t *table) clear() {
	for _, prefix := range [][]byte{t.entries, t.large, t.timers, t.aging, t.backlog} {
		t.store.DeleteRange(prefix, store.PrefixEnd(prefix))
	}
	t.nextTimer = windowing.Latest
}

func (t *table) decode(id, value []byte) *entry {
	e, err := decodeEntry(id, value)
	if err != nil {
		t.err = fmt.Errorf("read an event that a join keeps: %w", err)
		return nil
	}
	return e
}

func (t *table) entryKey(e *entry) []byte {
	t.key = e.appendID(append(t.key[:0], t.entries...))
	return t.key
}

func (t *table) put(e *entry) {
	t.value = e.appendValue(t.value[:0])
	t.write(t.entryKey(e), t.value)
}

func (t *table) write(key, value []byte) {
	t.written += len(key) + len(value)
	t.store.Put(key, value)
}

// storeApart stores the event of a new entry on its own, so that it is not read or written with the entry.
func (t *table) storeApart(e *entry) {
	e.apart = len(e.event)
	t.write(e.appendID(t.large), e.event)
}

func (t *table) eventOf(e *entry) []byte {
	if len(e.event) > 0 {
		return e.event
	}
	raw, found := t.store.Get(e.appendID(t.large))
	if !found {
		t.err = fmt.Errorf("a join's state lacks event %d of %v", e.at.Seq, e.at.Origin)
	}
	return raw
}

func (t *table) remove(e *entry) {
	t.store.Delete(t.entryKey(e))
	if e.apart > 0 {
		t.store.Delete(e.appendID(t.large))
	}
}

// scan calls fn for the entries of a key and side from one time to another, both included, or
// from resume on if that is set. The bytes that fn is given are valid only during the call.
func (t *table) scan(key []byte, s side, from, to windowing.Time, resume []byte, fn func(full []byte, e *entry) bool) {
	if len(resume) == 0 {
		resume = appendSlot(t.entries, key, s, from)
	}
	t.store.Scan(resume, appendSlot(t.entries, key, s, to.Add(1)), func(full, value []byte) bool {
		e := t.decode(full[len(t.entries):], value)
		return e != nil && fn(full, e)
	})
}

func (t *table) timerKey(e *entry, at windowing.Time) []byte {
	key := append(task.AppendTime(append(t.key[:0], t.timers...), at), e.key...)
	t.key = appendPlace(append(key, 0, byte(e.side)), e.at)
	return t.key
}

// arm sets an entry's timer, for when the watermark has passed the given time.
func (t *table) arm(e *entry, at windowing.Time) {
	t.value = e.appendID(t.value[:0])
	t.write(t.timerKey(e, at), t.value)
	t.nextTimer = t.nextTimer.Min(at)
}

func (t *table) disarm(e *entry, at windowing.Time) {
	key := t.timerKey(e, at)
	t.written += len(key)
	t.store.Delete(key)
}

// takeDue removes the first timers that the watermark has passed, and returns a step's worth of their entries.
func (t *table) takeDue(watermark windowing.Time) (due []*entry) {
	from, end, size := task.AppendTime(t.timers, t.nextTimer), store.PrefixEnd(t.timers), 0
	t.nextTimer = windowing.Latest
	t.store.Scan(from, end, func(full, id []byte) bool {
		if at := task.DecodeTime(full[len(t.timers):]); size >= stepBytes || !at.Before(watermark) {
			t.nextTimer, end = at, bytes.Clone(full)
			return false
		}
		key := append(t.entries, id...)
		value, _ := t.store.Get(key)
		e := t.decode(key[len(t.entries):], value)
		if e != nil {
			// The event is emitted and stored again. Its key is in the subject, the entry, and twice in a timer.
			due, size = append(due, e), size+2*(len(value)+e.apart)+4*len(id)+overhead
		}
		return e != nil
	})
	t.store.DeleteRange(t.timers, end)
	return due
}

func stamped(prefix codec.Writer, stamp vclock.Stamp) codec.Writer {
	prefix.Stamp(stamp)
	return prefix
}

// age queues an entry for deletion once its log time is below the horizon.
func (t *table) age(e *entry) {
	var isApart []byte
	if e.apart > 0 {
		isApart = []byte{apartTag}
	}
	t.write(e.appendID(stamped(t.aging, e.logTime)), isApart)
}

// forget deletes the aging entries and the notes that are below the horizon.
func (t *table) forget(horizon vclock.Stamp) {
	var gone [][]byte
	end, size := stamped(t.aging, horizon), 0
	prefix := len(end)
	t.store.Scan(t.aging, end, func(full, isApart []byte) bool {
		size += len(full)
		if len(gone) >= forgetAtOnce || size > forgetBytes {
			end = bytes.Clone(full)
			return false
		}
		gone = append(gone, append(t.entries, full[prefix:]...))
		if len(isApart) > 0 {
			gone = append(gone, append(t.large, full[prefix:]...))
		}
		return true
	})
	for _, key := range gone {
		t.store.Delete(key)
	}
	if len(gone) > 0 {
		t.store.DeleteRange(t.aging, end)
	}
	t.store.DeleteRange(t.notes, stamped(t.notes, horizon))
}

// enqueue puts an entry in the backlog.
func (t *table) enqueue(e *entry) {
	value := codec.Writer(t.value[:0])
	value.Bytes(e.appendID(nil))
	t.value = e.appendValue(value)
	t.store.Put(append(appendPlace(t.backlog, e.at), byte(e.side)), t.value)
}

// backlogHead returns the first entries of the backlog, each with its key in the store.
func (t *table) backlogHead(limit int) (head []*entry, keys [][]byte) {
	size := 0
	t.store.Scan(t.backlog, store.PrefixEnd(t.backlog), func(full, value []byte) bool {
		r := codec.NewReader(bytes.Clone(value))
		e := t.decode(r.Bytes(), r.Rest())
		if e != nil {
			head, keys, size = append(head, e), append(keys, bytes.Clone(full)), size+len(value)+overhead
		}
		return e != nil && size < limit
	})
	return head, keys
}
