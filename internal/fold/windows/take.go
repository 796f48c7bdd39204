package windows

import (
	"fmt"
	"slices"

	"replicator/internal/event"
	"replicator/internal/fold/derived"
	"replicator/vclock"
	"replicator/windowing"
)

// readAhead is how many events are read before any is added, so that their windows
// can be fetched from memory together.
const readAhead = 16

// sample is a sampler with the outcome of its last read.
type sample struct {
	sampler
	selected bool
	err      error
}

// takeEvent counts an event of the current batch, which s has read, or reports why
// not. It returns how many windows it looked at.
func (t *Task) takeEvent(s *sample, e *event.Event, at vclock.Place) (work int) {
	c, stream := &t.current, t.rule.Input.Stream
	if s.err != nil {
		t.Out.Reject(derived.Rejected, t.name, stream, *e, at, s.err.Error())
	}
	if !s.selected {
		return 1
	}
	t.sample, c.latest = &s.sampler, c.latest.Max(s.time)
	add := t.addToWindows
	if t.sessions() {
		add = t.addToSession
	}
	if missed := add(at, c.seal); missed != "" {
		c.late = true
		t.Out.Reject(derived.Late, t.name, stream, *e, at, missed)
	}
	return len(s.spans)
}

// addToWindows adds the sample to each of its windows that can still change, and
// says why not if one cannot.
func (t *Task) addToWindows(at vclock.Place, sealed seal) (missed string) {
	key := t.sample.key
	for _, span := range t.sample.spans {
		w := t.table.get(key, span.End)
		if why := t.refusal(key, span, w, sealed); why != "" {
			missed = why
			continue
		}
		if w == nil || w.closed {
			t.touched = append(t.touched, timer{span.End, string(key)})
		}
		if w == nil {
			w = &window{tally: newTally(t.rule, span), set: span.End, first: at.Stamp}
		}
		t.addSample(w, at)
		t.table.keep(key, span.End, w)
	}
	return missed
}

func (t *Task) addSample(w *window, at vclock.Place) {
	w.reopen(t.names)
	w.add(t.sample)
	w.last = at
	t.sample.eachMember(func(member string) { t.table.addMember(t.sample.key, w, member) })
}

// refusal says why a window, which may not exist yet, takes no more events.
// While history is read, incomplete windows do, and are discarded afterwards.
func (t *Task) refusal(key []byte, span windowing.Span, w *window, sealed seal) string {
	switch {
	case sealed.covers(span.End):
		return fmt.Sprintf("the window from %s to %s is sealed: the watermark has reached its end plus the lateness", span.Start, span.End)
	case t.phase == live && span.Start.Before(t.complete), w != nil && w.frozen != nil, w == nil && t.yieldsToFrozen(key, span):
		return fmt.Sprintf("the window from %s to %s is not computed: some of its events may have been trimmed before the rule was applied", span.Start, span.End)
	}
	return ""
}

// settleTouched emits, if it may, the windows that the batch changed behind the
// watermark, once each. It sets timers for the others.
func (t *Task) settleTouched(now vclock.Stamp, watermark windowing.Time, emit bool) {
	slices.SortFunc(t.touched, timer.compare)
	for _, at := range slices.Compact(t.touched) {
		if emit && !watermark.Before(at.end) {
			t.close(at, now, watermark)
		} else if t.stillEnds(at) {
			t.table.arm(at)
		}
	}
	t.touched = t.touched[:0]
	if cap(t.touched) > 1<<16 {
		t.touched = nil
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
