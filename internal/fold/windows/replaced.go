package windows

import (
	"bytes"
	"cmp"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/fold/task"
	"replicator/vclock"
	"replicator/windowing"
)

// A session can replace any number of results, and is written for each of its events. So beyond
// a few, those results are spilled to records of their own. Each lies under the start that its session
// had then. That stays inside the session as it grows, so a merge moves none of them.
const (
	fewReplaced = 4
	// maxReplacedBytes bounds what one revision lists, and replacedBytes is about what a result takes besides its key and values.
	maxReplacedBytes = 4 << 20
	replacedBytes    = 100
)

func (t *table) replacedKey(key []byte, at windowing.Time) codec.Writer {
	return task.AppendTime(append(t.replaced, key...), at)
}

// addReplaced makes a window revise one more result when it next closes.
func (t *Task) addReplaced(key []byte, w *window, p emitted) {
	w.previous = append(w.previous, p)
	if t.sessions() && (w.spilled > 0 || len(w.previous) > fewReplaced) {
		t.spillReplaced(key, w)
	}
}

// mergeReplaced reopens one or two sessions, and has each replace the results of both.
func (t *Task) mergeReplaced(key []byte, sessions []session) {
	var previous []emitted
	var spilled, revision uint64
	for _, s := range sessions {
		s.reopen(t.layout)
		previous = append(previous, s.previous...)
		spilled += s.spilled
	}
	if spilled > 0 || len(previous) > fewReplaced {
		previous, spilled = nil, 0
		for _, s := range sessions {
			t.spillReplaced(key, s.window)
			spilled, revision = spilled+s.spilled, max(revision, s.revision)
		}
	}
	for _, s := range sessions {
		s.previous, s.spilled, s.revision = previous, spilled, max(s.revision, revision)
	}
}

func (t *Task) spillReplaced(key []byte, w *window) {
	for _, p := range w.previous {
		at := t.table.replacedKey(key, w.Start)
		at.Fixed(w.spilled)
		value := p.encode(nil)
		value.Text(p.home)
		t.Store.Put(at, value)
		t.spent.bytes += len(at) + len(value)
		w.spilled++
		w.revision = max(w.revision, p.revision)
	}
	w.previous = nil
}

// takeReplaced removes a window's first spilled results, about as many as take limit bytes, and
// returns them. With the last, the window is changed to say that it has none.
func (t *table) takeReplaced(key []byte, w *window, limit int) (some []emitted) {
	if w.spilled == 0 {
		return nil
	}
	from, to := t.replacedKey(key, w.Start), t.replacedKey(key, w.End)
	more := false
	t.store.Scan(from, slices.Clone(to), func(full, value []byte) bool {
		more = limit <= 0
		if more {
			to = bytes.Clone(full)
			return false
		}
		r := codec.NewReader(value)
		p := readEmitted(r)
		p.home = r.Name()
		t.err = cmp.Or(t.err, r.Close())
		some = append(some, p)
		limit -= len(key) + len(p.values) + replacedBytes
		return true
	})
	t.store.DeleteRange(from, to)
	if !more {
		w.spilled = 0
	}
	return some
}

// gatherReplaced moves a window's spilled results back into it. If they are too many for one revision to list,
// it withdraws the first of them instead, until the step is full, and returns false unless the rest then fit.
func (t *Task) gatherReplaced(from *table, key []byte, w *window, now vclock.Stamp) (all bool) {
	for w.spilled > 0 {
		if t.spent.full() && !t.firstSemantics() {
			return false
		}
		some := from.takeReplaced(key, w, t.replacedLimit())
		if w.spilled == 0 {
			w.previous = some
			break
		}
		for _, p := range some {
			t.withdraw(key, p, now)
		}
	}
	return true
}
