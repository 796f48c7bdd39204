package provisional

import (
	"bytes"
	"encoding/binary"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/base/problem"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

const (
	spillBytes = 8 << 20
	rangeBytes = 1 << 20
	// unspilledBytes bounds the memory of a table for which the disk has no room.
	unspilledBytes = 64 << 20
)

var errNoRoom = problem.New(problem.Unavailable, "the disk has no room to index the unsettled events, which this read needs; streams can still be read, and the alarm disk-low says what takes the space")

// Table holds values by name, key and place. No key may be a
// prefix of another.
//
// Readers skip the values that have settled. To delete those without a write for each,
// the table has two generations: once all of the older has settled, it is deleted as
// one range and becomes the younger.
type Table struct {
	store *store.Store
	young byte
	// holds covers the places in each generation, and lastStamp is the latest stamp there.
	holds     [2]vclock.Clock
	lastStamp [2]vclock.Stamp
	buf       codec.Writer
	sets      sets
	// retryAt is the size in memory at which to measure a full disk again.
	retryAt int
}

// Entry is one value of a key.
type Entry struct {
	Place vclock.Place
	Value []byte
}

func (t *Table) empty() {
	t.drop(0)
	t.drop(1)
}

func (t *Table) drop(generation byte) {
	if len(t.holds[generation]) > 0 {
		t.store.DeleteRange([]byte{generation}, []byte{generation + 1})
		t.holds[generation], t.lastStamp[generation] = nil, 0
		t.DropSets()
		if adds, _ := t.store.Forecast(); t.store.CanSpare(adds) {
			t.checkpoint()
		}
	}
}

// forget drops what has settled, at most once in some seconds of log time.
func (t *Table) forget(folded batch.Heads) {
	old := 1 - t.young
	if _, some := t.unsettledFrom(old, folded); !some && t.lastStamp[old].Add(keepWarm/4) < folded.Stamp() {
		t.drop(old)
		t.young = old
	}
}

// unsettledFrom reports whether a generation has unsettled values, and returns a place that is before them all.
// They need not follow all that has settled, since the fold may have gone on without their region.
func (t *Table) unsettledFrom(generation byte, folded batch.Heads) (after vclock.Place, some bool) {
	for _, d := range t.holds[generation] {
		head := folded.Of(d.Origin)
		if at := (vclock.Place{Stamp: head.Stamp, Dot: head.Dot}); head.Seq < d.Seq && (!some || at.Compare(after) < 0) {
			after, some = at, true
		}
	}
	return after, some
}

func (t *Table) holdsUnsettled(folded batch.Heads) bool {
	_, first := t.unsettledFrom(0, folded)
	_, second := t.unsettledFrom(1, folded)
	return first || second
}

// spill makes room in memory for more values, or returns errNoRoom.
func (t *Table) spill() error {
	switch dirty := t.store.Dirty(); {
	case dirty < spillBytes || dirty < t.retryAt:
	case t.store.CanSpare(int64(dirty)):
		t.checkpoint()
	case dirty >= unspilledBytes:
		return errNoRoom
	default:
		t.retryAt = dirty + spillBytes/8
	}
	return t.store.Err()
}

func (t *Table) checkpoint() {
	t.retryAt = 0
	t.store.Checkpoint()
}

func appendName(w codec.Writer, generation byte, name string) codec.Writer {
	w = append(w, generation)
	w.Text(name)
	return w
}

// appendPlace writes a place so that the bytes sort as places do, and end with their own length.
func appendPlace(w codec.Writer, at vclock.Place) codec.Writer {
	start := len(w)
	w.Stamp(at.Stamp)
	w = append(append(w, at.Origin.Region...), 0)
	w.Fixed(at.Origin.Incarnation)
	w.Fixed(at.Seq)
	return append(w, byte(len(w)+1-start))
}

func readPlace(b []byte) vclock.Place {
	n := len(b) - 1
	origin := vclock.Origin{Region: string(b[8 : n-17]), Incarnation: binary.BigEndian.Uint64(b[n-16:])}
	return vclock.Place{Stamp: vclock.Stamp(binary.BigEndian.Uint64(b)), Dot: vclock.Dot{Origin: origin, Seq: binary.BigEndian.Uint64(b[n-8:])}}
}

// Put adds a value, or replaces the one at that place.
func (t *Table) Put(name string, key []byte, at vclock.Place, value []byte) {
	t.buf = appendPlace(append(appendName(t.buf[:0], t.young, name), key...), at)
	t.store.Put(t.buf, value)
	if holds := t.holds[t.young]; !holds.Has(at.Dot) {
		t.holds[t.young] = holds.With(at.Dot)
	}
	t.lastStamp[t.young] = max(t.lastStamp[t.young], at.Stamp)
}

// Entries returns the first unsettled values of a key after the given place.
func (t *Table) Entries(name string, key []byte, folded batch.Heads, after vclock.Place, limit int) (entries []Entry) {
	for _, generation := range []byte{t.young, 1 - t.young} {
		from, some := t.unsettledFrom(generation, folded)
		if !some {
			continue
		}
		if after.Compare(from) > 0 {
			from = after
		}
		prefix, n := append(appendName(nil, generation, name), key...), 0
		t.store.Scan(append(appendPlace(slices.Clone(prefix), from), 0), store.PrefixEnd(prefix), func(full, value []byte) bool {
			if at := readPlace(full[len(prefix):]); !folded.Has(at.Dot) {
				entries = append(entries, Entry{at, bytes.Clone(value)})
				n++
			}
			return n < limit
		})
	}
	// Of two at one place, the young generation's comes first and stays.
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Place.Compare(b.Place) })
	entries = slices.CompactFunc(entries, func(a, b Entry) bool { return a.Place == b.Place })
	return entries[:min(limit, len(entries))]
}

// Get returns the value of a key at a place, or nil.
func (t *Table) Get(name string, key []byte, at vclock.Place) []byte {
	for _, generation := range []byte{t.young, 1 - t.young} {
		if value, found := t.store.Get(appendPlace(append(appendName(nil, generation, name), key...), at)); found {
			return value
		}
	}
	return nil
}

// Range calls fn for the first unsettled values whose keys lie in [from, to), by key and then place: about
// limit of them, or rangeBytes. It returns the from that goes on, or nil if there are no more.
func (t *Table) Range(name string, from, to []byte, folded batch.Heads, limit int, fn func(at vclock.Place, value []byte)) (next []byte) {
	type positioned struct {
		Entry
		position []byte
	}
	var all []positioned
	for _, generation := range []byte{t.young, 1 - t.young} {
		if _, some := t.unsettledFrom(generation, folded); !some {
			continue
		}
		prefix, n, size := slices.Clip(appendName(nil, generation, name)), 0, 0
		t.store.Scan(append(prefix, from...), append(prefix, to...), func(full, value []byte) bool {
			at := readPlace(full[len(full)-int(full[len(full)-1]):])
			switch {
			case folded.Has(at.Dot):
			case n == limit || size >= rangeBytes:
				next = bytes.Clone(full[len(prefix):])
				to = next
				return false
			default:
				all = append(all, positioned{Entry{at, bytes.Clone(value)}, bytes.Clone(full[len(prefix):])})
				n, size = n+1, size+len(full)+len(value)
			}
			return true
		})
	}
	// Of two at one position, the young generation's comes first and stays.
	slices.SortStableFunc(all, func(a, b positioned) int { return bytes.Compare(a.position, b.position) })
	for i, e := range all {
		if bytes.Compare(e.position, to) < 0 && (i == 0 || !bytes.Equal(e.position, all[i-1].position)) {
			fn(e.Place, e.Value)
		}
	}
	return next
}

// NextKey returns the first key from the given one on, or nil. Its values may all have settled.
func (t *Table) NextKey(name string, from []byte) (next []byte) {
	for generation := range byte(2) {
		prefix := appendName(nil, generation, name)
		t.store.Scan(append(slices.Clone(prefix), from...), store.PrefixEnd(prefix), func(full, _ []byte) bool {
			if key := full[len(prefix) : len(full)-int(full[len(full)-1])]; next == nil || bytes.Compare(key, next) < 0 {
				next = bytes.Clone(key)
			}
			return false
		})
	}
	return next
}
