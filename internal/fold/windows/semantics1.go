package windows

import (
	"bytes"
	"math"

	"replicator/internal/base/codec"
	"replicator/internal/fold/task"
	"replicator/internal/storage/store"
	"replicator/vclock"
	"replicator/windowing"
)

// Under semantics 1, empty text is a value, a leap second is the second after it, a closed window
// takes events however old it is, and each revision's home is chosen afresh.

// never is after every stamp.
const never = vclock.Stamp(math.MaxInt64)

func (t *Task) firstSemantics() bool { return t.Semantics == 1 }

// takingIsFull reports whether the rest of a batch must wait. Where Take stops decides the order of
// reports and revisions, so semantics 1 goes on counting only windows, and never stops within an event.
func (t *Task) takingIsFull() bool {
	if t.firstSemantics() {
		return t.spent.windows >= stepWindows
	}
	return t.spent.full()
}

// replacedLimit lets a revision of semantics 1 list any number of results.
func (t *Task) replacedLimit() int {
	if t.firstSemantics() {
		return math.MaxInt
	}
	return maxReplacedBytes
}

// unspill moves every spilled result back into its session, where the first release looks for it.
func (t *Task) unspill() {
	const tail = task.TimeSize + 8
	all := t.table.replaced
	for from := all; t.firstSemantics(); {
		var first []byte
		t.Store.Scan(from, store.PrefixEnd(all), func(full, _ []byte) bool {
			first = bytes.Clone(full)
			return false
		})
		if first == nil {
			return
		}
		key, owner := first[len(all):len(first)-tail], session{}
		t.table.scanKey(key, task.DecodeTime(first[len(first)-tail:]), func(slot windowing.Time, w *window) bool {
			if w.spilled > 0 {
				owner = session{w, slot}
			}
			return owner.window == nil
		})
		if owner.window == nil {
			return // the store has failed
		}
		owner.previous = t.table.takeReplaced(key, owner.window, math.MaxInt)
		t.table.put(key, owner.slot, owner.window)
		from = first
	}
}

// emptyAsValue is what semantics 1 makes of empty text.
func emptyAsValue(f windowing.Func) (windowing.Value, error) {
	if f == windowing.Count || f == windowing.Distinct || f == windowing.Last {
		return windowing.Count.ParseJSON(one) // present, with no text
	}
	return windowing.Value{}, &windowing.ValueError{Excerpt: `""`, Err: windowing.ErrNotNumber}
}

// A table that was begun under semantics 1 notes the first batch that it takes under a later one,
// so that an explanation can read each event as the fold did.

// secondFrom returns the place from which a table that is begun now is under semantics 2.
func secondFrom(semantics uint64) vclock.Place {
	if semantics == 1 {
		return vclock.Place{Stamp: never}
	}
	return vclock.Place{}
}

// semanticsAt returns the semantics under which the event at a place is read.
func (s *sampler) semanticsAt(at vclock.Place) uint64 {
	if at.Compare(s.second) < 0 {
		return 1
	}
	return 2
}

// noteSecond stores that the table is under semantics 2 from a place on, unless it was before.
// A late batch can have an earlier place, though none before the switch.
func (t *Task) noteSecond(at vclock.Place) {
	if t.firstSemantics() || t.second.Compare(at) <= 0 {
		return
	}
	var w codec.Writer
	w.Place(at)
	t.Store.Put(t.table.second, w)
	t.setSecond(at)
}

func (t *Task) loadSecond() error {
	t.setSecond(secondFrom(1))
	data, found := t.Store.Get(t.table.second)
	if !found {
		return nil
	}
	r := codec.NewReader(data)
	t.setSecond(r.Place())
	return r.Close()
}

func (t *Task) setSecond(at vclock.Place) {
	t.second = at
	for i := range t.ahead {
		t.ahead[i].second = at
	}
}
