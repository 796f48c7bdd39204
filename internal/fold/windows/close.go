package windows

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"replicator/internal/base/jsonout"
	"replicator/internal/base/wire"
	"replicator/internal/fold/derived"
	"replicator/internal/rules/expr"
	"replicator/vclock"
	"replicator/windowing"
)

// closeAtOnce bounds the windows that one step of the fold closes.
const closeAtOnce = 2048

// closeOrArmTouched sets a timer for each window that a step has touched. If emit is set,
// a window whose end the watermark has already reached is closed at once instead, while the step has room.
func (t *Task) closeOrArmTouched(now vclock.Stamp, watermark windowing.Time, emit bool) {
	slices.SortFunc(t.touched, timer.compare)
	t.spent = spent{}
	for _, at := range slices.Compact(t.touched) {
		done := false
		if emit && !watermark.Before(at.end) && !t.takingIsFull() {
			done = t.close(at, now)
		}
		if !done && t.stillEnds(at) {
			t.table.arm(at)
		}
	}
	t.touched = t.touched[:0]
	if cap(t.touched) > 1<<16 {
		t.touched = nil
	}
}

// Due implements task.Task. The task is usually next due when the watermark reaches its first timer.
func (t *Task) Due() (vclock.Stamp, bool) {
	switch {
	case t.current.waiting:
		return t.current.logTime(), true
	case t.phase == handOver:
		return t.old.at, true
	case t.phase == history:
		return 0, false
	}
	due := windowing.Never
	if t.table.nextTimer != windowing.Latest {
		due = t.watermark.Due(t.table.nextTimer)
	}
	if t.partial.nextTimer != windowing.Latest {
		due = min(due, t.watermark.DueComplete(t.partial.nextTimer))
	}
	return due, due != windowing.Never
}

// Fire implements task.Task. It closes the windows whose timers the watermark has reached.
func (t *Task) Fire(now vclock.Stamp) error {
	t.spent = spent{}
	if t.current.waiting {
		return t.takeWaiting()
	}
	if t.phase == handOver {
		return t.handOverSome()
	}
	watermark := t.watermark.Advance(now)
	due, closed := t.table.dueTimers(watermark), 0
	for closed < len(due) && !t.spent.full() {
		done := t.close(due[closed], now)
		if !done {
			break
		}
		closed++
	}
	t.table.disarm(due[:closed])
	if len(due) == 0 {
		t.confirmComplete(now)
	}
	return t.table.failure()
}

// close emits the window that a timer names, and stores it as closed. A stale timer does nothing.
// If the step is full first, it returns false, and must be called again.
func (t *Task) close(at timer, now vclock.Stamp) (done bool) {
	key := []byte(at.key)
	w, slot := t.table.find(key, at.end, t.sessions())
	switch {
	case w == nil || w.closed:
		return true
	case t.lacks(w.Span):
		return t.discard(key, slot, w)
	}
	done = t.gatherReplaced(t.table, key, w, now)
	if done {
		t.announce(key, w, now)
		t.emitIfChanged(key, w, now)
		t.table.put(key, slot, w)
	}
	return done
}

// emitIfChanged marks a window as closed, and emits it with the next revision number,
// unless it is the same as the result that readers already have.
func (t *Task) emitIfChanged(key []byte, w *window, now vclock.Stamp) {
	t.revive(key, w)
	t.spent.bytes += len(key) + w.size()
	result := emitted{Span: w.Span, values: w.values(t.layout), home: t.homeAfter(key, w.previous)}
	for _, p := range w.previous {
		result.revision = max(result.revision, p.revision+1)
	}
	if len(w.previous) == 1 && w.previous[0].Span == w.Span && bytes.Equal(w.previous[0].values, result.values) {
		result.revision--
	} else {
		t.emit(key, result, t.stateOf(w, now), w.previous, now)
	}
	w.closed = true
	w.revision = result.revision
	if !t.firstSemantics() {
		w.home = result.home
	}
	w.previous = nil
}

// homeAfter returns the home of a result that revises others: that of the first, whoever the members are by now.
func (t *Task) homeAfter(key []byte, previous []emitted) string {
	if len(previous) > 0 && previous[0].home != "" {
		return previous[0].home
	}
	return t.HomeOf(key)
}

func (t *Task) stateOf(w *window, now vclock.Stamp) string {
	switch {
	case w.frozen != nil || t.rule.Timing.Sealed(w.End, t.watermark.Complete(now)):
		return wire.WindowSealed
	case t.watermark.At(now).Before(w.End):
		return wire.WindowOpen
	}
	return wire.WindowClosed
}

// emit appends a result to the rule's derived stream, together with the results that it revises.
func (t *Task) emit(key []byte, result emitted, state string, previous []emitted, now vclock.Stamp) {
	parts := expr.SplitKey(key)
	// With the generation, a session that comes back after it was replaced is not taken for a repeat.
	version := strconv.FormatUint(t.generation, 10) + "." + strconv.FormatUint(result.revision, 10)
	e := derived.Event{
		ID:   derived.ID("window", t.name, string(appendSpan(bytes.Clone(key), result.Span)), version, string(result.values)),
		Type: "window.revised", Subject: strings.Join(parts, "/"), Time: now, Home: result.home,
		Data: result.describe(jsonout.Object{}.Texts("key", parts)).Text("state", state).Raw("settled", []byte("true")),
	}
	if missing := t.trackMissing(key, result.End, state, now); missing != nil {
		e.Data = e.Data.Texts("missing", missing)
	}
	switch {
	case len(previous) == 0:
		e.Type = "window.closed"
	case len(previous) == 1 && previous[0].Span == result.Span:
		e.Data = e.Data.Raw("previous", previous[0].values)
	default:
		e.Data = e.Data.Raw("replaces", jsonout.Array(previous, func(dst []byte, p emitted) []byte {
			return append(dst, p.describe(nil).Close()...)
		}))
	}
	t.spent.bytes += len(e.Subject) + len(e.Data) + recordBytes
	t.Out.Emit("window."+t.name, e)
}

func (p emitted) describe(o jsonout.Object) jsonout.Object {
	return o.Text("start", p.Start.String()).Text("end", p.End.String()).Raw("values", p.values).Uint("revision", p.revision)
}
