package windows

import (
	"slices"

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
	if len(overlapped) > 0 {
		w = t.mergeSessions(key, overlapped)
		w.Span = w.Union(span)
	}
	t.addSample(w, at)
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

// mergeSessions merges sessions into the one with the most events, so that few distinct values have to move.
func (t *Task) mergeSessions(key []byte, sessions []session) *window {
	into := sessions[0].window
	var previous []emitted
	for _, s := range sessions {
		s.reopen(t.names)
		previous = slices.Concat(previous, s.previous)
		if s.events > into.events {
			into = s.window
		}
	}
	for _, s := range sessions {
		if s.window == into {
			continue
		}
		into.merge(&s.tally)
		into.Span = into.Union(s.Span)
		into.first = min(into.first, s.first)
		t.table.eachDistinct(key, s.window, func(value string) {
			t.table.addDistinct(key, into, value)
			t.Store.Delete(append(t.table.setPrefix(key, s.window), value...))
		})
	}
	into.previous = previous
	return into
}

// stillEnds is false for a session that a later event of the batch has extended.
func (t *Task) stillEnds(at timer) bool {
	if !t.sessions() {
		return true
	}
	w, _ := t.table.find([]byte(at.key), at.end, true)
	return w != nil
}
