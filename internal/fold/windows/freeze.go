package windows

import (
	"slices"

	"replicator/internal/rules"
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
	case old.frozen != nil || old.first < t.old.from || old.Start.Before(t.complete):
		return true
	case t.complete == windowing.Earliest:
		return false
	case !t.sessions():
		spans := shape.AppendWindows(nil, shape.Pane(old.Start))
		return spans[len(spans)-1].Start.Before(t.complete)
	}
	t.table.scanKey(key, old.Start, func(_ windowing.Time, w *window) bool {
		must = w.frozen == nil && w.Start.Before(t.complete)
		return !must && w.Start.Before(old.End)
	})
	return must
}

// freeze moves an old window to the new table. One that is still open is emitted, since it will never close.
func (t *Task) freeze(key []byte, old *window) {
	var ending []session
	t.table.scanKey(key, old.Start, func(slot windowing.Time, w *window) bool {
		if w.frozen == nil && yields(w.Span, old.Span) {
			ending = append(ending, session{w, slot})
		}
		return w.End.Before(old.End)
	})
	for _, s := range ending {
		t.discard(key, s.slot, s.window)
	}
	if last := t.table.get(key, windowing.Latest); last != nil && last.End.Before(old.End) {
		t.table.remove(key, windowing.Latest)
		t.table.put(key, last.End, last)
	}
	old.frozen = old.values(t.old.names)
	if !old.closed {
		t.emitIfChanged(key, old, t.old.at, windowing.Latest)
	}
	t.table.put(key, old.End, old)
	t.frozenUntil = t.frozenUntil.Max(old.End)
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

// discard deletes a window that is not to be computed.
func (t *Task) discard(key []byte, slot windowing.Time, w *window) {
	for _, p := range w.previous {
		t.withdraw(key, p)
	}
	t.table.remove(key, slot)
	if slices.ContainsFunc(t.rule.Aggregates, func(a rules.Aggregate) bool { return a.Func == windowing.Distinct }) {
		set := t.table.setPrefix(key, w)
		t.Store.DeleteRange(set, store.PrefixEnd(set))
	}
}
