package windows

import (
	"bytes"

	"replicator/internal/base/reason"
	"replicator/vclock"
	"replicator/windowing"
)

// session is a window together with the slot that it is stored in.
type session struct {
	*window
	slot windowing.Time
}

// addToSession starts a session with the sample, or adds it to the one or two
// that it overlaps. Sessions bypass the cache, since they are found by scanning.
func (t *Task) addToSession(at vclock.Place, sealed seal) (missed *reason.Reason) {
	key, span := t.sample.key, t.sample.pane
	last := t.table.get(key, windowing.Latest)
	overlapped, isLast := t.overlapping(key, span, last)
	missed = t.sessionRefusal(key, span, overlapped, sealed)
	if missed != nil {
		return missed
	}

	w := &window{tally: newTally(t.rule, span), set: span.Start, first: at.Stamp}
	var before uint64
	if len(overlapped) > 0 {
		w, before = t.mergeSessions(key, overlapped, span)
	}
	t.addSample(w)
	slot := w.End
	if isLast {
		slot = windowing.Latest
		if last != nil && !last.Overlaps(span) {
			t.table.put(key, last.End, last)
		}
	}
	for _, s := range overlapped {
		if s.slot != slot {
			t.table.remove(key, s.slot)
		}
	}
	if w.events/sweepEvery > before/sweepEvery && overlapped[0].slot != windowing.Latest {
		t.sweep(key, w)
	}
	t.table.put(key, slot, w)
	t.touched = append(t.touched, timer{w.End, string(key)})
	return nil
}

// sessionRefusal says why an event with the given span cannot go into the sessions that it overlaps, or returns nil.
func (t *Task) sessionRefusal(key []byte, span windowing.Span, overlapped []session, sealed seal) (missed *reason.Reason) {
	// An event that is too late to begin a session can still fall inside a session that is not sealed.
	if len(overlapped) == 0 || span.Start.Before(overlapped[0].Start) {
		missed = t.refusal(key, span, nil, sealed)
	}
	for _, s := range overlapped {
		if why := t.refusal(key, s.Span, s.window, sealed); why != nil {
			missed = why
		}
	}
	return missed
}

// overlapping returns the sessions that a span overlaps, and whether none comes after it.
func (t *Task) overlapping(key []byte, span windowing.Span, last *window) (found []session, isLast bool) {
	if last != nil && !span.Start.Before(last.Start) {
		if last.Overlaps(span) {
			found = append(found, session{last, windowing.Latest})
		}
		return found, true
	}
	isLast = true
	t.table.scanKey(key, span.Start, func(slot windowing.Time, w *window) bool {
		isLast = w.Overlaps(span)
		if isLast {
			found = append(found, session{w, slot})
		}
		return isLast
	})
	return found, isLast
}

// mergeSessions merges a span with the one or two sessions that it overlaps. The one with more
// events is kept, so that few distinct values have to move. It also returns how many that one had.
func (t *Task) mergeSessions(key []byte, sessions []session, span windowing.Span) (into *window, events uint64) {
	t.mergeReplaced(key, sessions)
	into, other := sessions[0].window, sessions[len(sessions)-1].window
	if other.events > into.events {
		into, other = other, into
	}
	events = into.events
	into.Span = into.Union(other.Span).Union(span)
	if other == into {
		return into, events
	}
	t.spent.bytes += len(key) + other.size()
	into.merge(&other.tally)
	t.inheritAnnounced(into, other)
	into.first = min(into.first, other.first)
	if t.countsDistinct() {
		t.moveDistinct(&merging{bytes.Clone(key), other.set, into.End}, into)
	}
	return into, events
}

// merging names a set of distinct values, and by its end the session that they move to.
type merging struct {
	key      []byte
	set, end windowing.Time
}

// moveDistinct leaves the values that do not fit in this step to the next.
func (t *Task) moveDistinct(m *merging, into *window) {
	t.current.merging = nil
	empty := t.drainDistinct(t.table.setPrefix(m.key, m.set), func(value string) { t.addDistinct(m.key, into, value) })
	if !empty {
		t.current.merging, t.current.waiting = m, true
	}
}

func (t *Task) goOnMerging() {
	m := t.current.merging
	if m == nil {
		return
	}
	// The session is missing only if the store has failed.
	if w, slot := t.table.find(m.key, m.end, true); w != nil {
		t.moveDistinct(m, w)
		t.table.put(m.key, slot, w)
	}
}

// sweepEvery is how many events a session gains between two sweeps.
const sweepEvery = 64

// sweep deletes, as one range, the slots that a session has left. A scan steps over single
// deleted keys one by one, so each event would otherwise cost more than the last.
func (t *Task) sweep(key []byte, w *window) {
	if !w.Start.Before(t.frozenUntil) {
		from := bytes.Clone(t.table.storeKey(key, w.Start.Add(1)))
		t.Store.DeleteRange(from, t.table.storeKey(key, w.End))
	}
}

// stillEnds is false for a session that a later event of the batch has extended.
func (t *Task) stillEnds(at timer) bool {
	if !t.sessions() {
		return true
	}
	w, _ := t.table.find([]byte(at.key), at.end, true)
	return w != nil
}
