package windows

import (
	"replicator/internal/storage/store"
	"replicator/windowing"
)

// A result of an earlier rule that cannot be computed again is frozen: it keeps
// its values, and takes no more events. A new window that lies within it would
// count its events twice, and so is not computed.

// mustFreeze reports whether events of an old window, or of the window that
// would take its place, may have been trimmed.
func (t *Task) mustFreeze(key []byte, old *window) (must bool) {
	shape := &t.rule.Shape
	switch {
	case old.frozen != nil || old.first < t.old.from || t.lacks(old.Span):
		return true
	case t.complete == windowing.Earliest:
		return false
	case !t.sessions():
		spans := shape.AppendWindows(nil, shape.Pane(old.Start))
		return t.lacks(spans[len(spans)-1])
	}
	t.table.scanKey(key, old.Start, func(_ windowing.Time, w *window) bool {
		must = w.frozen == nil && t.lacks(w.Span)
		return !must && w.Start.Before(old.End)
	})
	return must
}

// freeze moves an old window to the new table. One that is still open is emitted, since it will never close.
// If the step is full first, it returns false, and must be called again.
func (t *Task) freeze(key []byte, old *window) (done bool) {
	done = t.discardWithin(key, old.Span)
	if done {
		done = t.gatherReplaced(t.oldTable(), key, old, t.old.at)
	}
	if !done {
		return false
	}
	t.old.discarded = nil
	if last := t.table.get(key, windowing.Latest); last != nil && last.End.Before(old.End) {
		t.table.remove(key, windowing.Latest)
		t.table.put(key, last.End, last)
	}
	old.frozen = old.values(t.old.layout)
	if !old.closed {
		t.emitIfChanged(key, old, t.old.at)
	}
	t.table.put(key, old.End, old)
	t.frozenUntil = t.frozenUntil.Max(old.End)
	return true
}

// discardWithin discards the new windows that yield to a frozen one, until the step is full.
func (t *Task) discardWithin(key []byte, frozen windowing.Span) (done bool) {
	after := frozen.Start
	if t.old.discarded != nil {
		after = *t.old.discarded
	}
	var ending []session
	done = true
	t.table.scanKey(key, after, func(slot windowing.Time, w *window) bool {
		if w.frozen == nil && yields(w.Span, frozen) {
			done = len(ending) == 0 || !t.spent.full()
			if done {
				ending = append(ending, session{w, slot})
				t.spent.bytes += len(key) + w.size() + recordBytes
			}
		}
		return done && w.End.Before(frozen.End)
	})
	for _, s := range ending {
		discarded := t.discard(key, s.slot, s.window)
		if !discarded {
			return false
		}
		t.old.discarded = &s.End
	}
	return done
}

// yields reports whether a span lies within a frozen one, or would need its slot.
func yields(span, frozen windowing.Span) bool {
	return span.End == frozen.End || span.End.Before(frozen.End) && !span.Start.Before(frozen.Start)
}

func (t *Task) yieldsToFrozen(key []byte, span windowing.Span) (does bool) {
	if t.frozenUntil.Before(span.End) {
		return false
	}
	t.table.scanKey(key, span.End.Add(-1), func(_ windowing.Time, w *window) bool {
		does = w.frozen != nil && yields(span, w.Span)
		return w.frozen == nil && w.End.Before(t.frozenUntil)
	})
	return does
}

// discard deletes a window that is not to be computed. If it must first withdraw more
// results than fit in the step, it returns false, and must be called again.
func (t *Task) discard(key []byte, slot windowing.Time, w *window) (done bool) {
	for _, p := range append(w.previous, t.table.takeReplaced(key, w, maxReplacedBytes)...) {
		t.withdraw(key, p, t.old.at)
	}
	if w.spilled > 0 {
		return false
	}
	t.table.remove(key, slot)
	if t.countsDistinct() {
		set := t.table.setPrefix(key, w.set)
		t.Store.DeleteRange(set, store.PrefixEnd(set))
	}
	return true
}
