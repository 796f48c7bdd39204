package windows

import (
	"replicator/internal/base/wire"
	"replicator/vclock"
	"replicator/windowing"
)

// Under wait_for: present, a window closes without the members that are away, and its result names them.
// Their events then revise it. So that a reader always learns when it is complete, such a partial
// result gets a last revision that names nobody, even if no value has changed.

// noteLate is called before an event of a late batch is added to a window.
func (t *Task) noteLate(w *window) {
	c := &t.current
	w.first = min(w.first, c.at.Stamp)
	if t.phase == live && w.last.at != c.at && !t.watermark.At(c.logTime()).Before(w.End) {
		t.Late.Result(c.at.Origin, w.last.at)
	}
}

// progress returns how far the batch's region has come in event time. A late batch shows nothing past its own stamp.
func (c *currentBatch) progress() windowing.Time {
	if c.isLate() {
		return c.latest.Min(windowing.TimeAt(c.at.Stamp))
	}
	return c.latest
}

// trackMissing returns who is missing from a result that is being emitted, and remembers whether anybody is.
func (t *Task) trackMissing(key []byte, end windowing.Time, state string, now vclock.Stamp) (missing []string) {
	if state == wire.WindowClosed {
		missing = t.watermark.Missing(end, now)
	}
	if missing != nil {
		t.partial.arm(timer{end, string(key)})
	} else if !end.Before(t.partial.nextTimer) {
		t.partial.cancel(timer{end, string(key)})
	}
	return missing
}

// confirmComplete emits again the partial results that every member has now passed.
func (t *Task) confirmComplete(now vclock.Stamp) {
	if t.partial.nextTimer == windowing.Latest {
		return
	}
	due, done := t.partial.dueTimers(t.watermark.Complete(now)), 0
	for ; done < len(due) && !t.spent.full(); done++ {
		key := []byte(due[done].key)
		w, slot := t.table.find(key, due[done].end, t.sessions())
		if w == nil || !w.closed {
			continue
		}
		last := emitted{w.Span, w.revision, w.values(t.layout), t.homeAfter(key, []emitted{{home: w.home}})}
		next := last
		next.revision++
		t.emit(key, next, t.stateOf(w, now), []emitted{last}, now)
		w.revision = next.revision
		t.table.put(key, slot, w)
	}
	t.partial.disarm(due[:done])
}
