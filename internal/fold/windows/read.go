package windows

import (
	"bytes"
	"cmp"
	"slices"

	"replicator/internal/base/wire"
	"replicator/internal/fold/task"
	"replicator/internal/rules/expr"
	"replicator/internal/storage/store"
	"replicator/vclock"
	"replicator/windowing"
)

// Range selects windows of one key: those that end after After, and start in Starts.
type Range struct {
	After  windowing.Time
	Starts windowing.Span
}

// Unsettled calls fn with a key's records from Summarize, in settled order.
type Unsettled func(fn func(record []byte) error) error

// Ready reports whether the task has emitted all that is due at a log time. Only
// then may it be read, and only with the fold's lock held exclusively.
func (t *Task) Ready(now vclock.Stamp) bool {
	due, pending := t.Due()
	return t.phase == live && (!pending || due > now)
}

// Complete returns the time before which windows are not computed. It is not Valid if all are.
func (t *Task) Complete() windowing.Time { return t.complete }

// NextKey returns the first key from the given one on that has a settled window.
func (t *Task) NextKey(from []byte) (next []byte, err error) {
	t.table.flush()
	for at := append([]byte{}, from...); at != nil; {
		start := at
		at = nil
		t.table.scan(start, nil, func(key []byte, slot windowing.Time, _ *window) bool {
			if bytes.Compare(key, from) >= 0 {
				next = bytes.Clone(key)
			} else {
				// Skip this key's windows, and no other's: no text begins with the two bytes that a slot does.
				at = store.PrefixEnd(task.AppendTime(bytes.Clone(key), slot)[:len(key)+2])
			}
			return false
		})
	}
	// Frozen windows can have keys of another length, and a shorter key with its slot can be stored after a longer.
	for n := 1; n < len(next) && t.frozenUntil != windowing.Earliest; n++ {
		if next[n-1] == 0 && bytes.Compare(next[:n], from) >= 0 && t.table.hasKey(next[:n]) {
			next = next[:n]
		}
	}
	return next, t.table.failure()
}

// reading merges one key's settled windows with its unsettled tallies.
type reading struct {
	*Task
	key       []byte
	in        Range
	watermark windowing.Time
	fn        func(wire.WindowResult) bool
	done      bool

	pending []*partial
	// The result being put together has a span, settled windows and unsettled tallies.
	span    windowing.Span
	settled []*window
	extra   *partial
}

// Read calls fn for the results of one key, by start, until it returns false.
func (t *Task) Read(key []byte, in Range, now vclock.Stamp, unsettled Unsettled, fn func(wire.WindowResult) bool) error {
	t.table.flush()
	r := reading{Task: t, key: key, in: in, watermark: t.watermark.At(now), fn: fn}
	after := in.After.Max(in.Starts.Start)
	ps := partials{rule: t.rule}
	if bytes.Count(key, []byte{0}) != len(t.rule.Input.Key) { // only an earlier version of the rule had such keys
		unsettled = func(func([]byte) error) error { return nil }
	}
	err := unsettled(func(record []byte) error {
		return ps.addRecord(record, func(span windowing.Span, stranded bool) bool {
			sealed := t.sealAt(now, r.watermark)
			if stranded {
				sealed = sealed.exempt()
			}
			return (t.sessions() || after.Before(span.End) && span.Start.Before(in.Starts.End)) && t.refusal(key, span, nil, sealed) == nil && !t.meetsExpired(key, span, sealed)
		})
	})
	r.pending = ps.sorted()
	// An unsettled event can merge a session that ended before the range with one within it.
	if t.sessions() && len(r.pending) > 0 {
		after = after.Min(r.pending[0].Start)
	}
	t.table.scanKey(key, after, func(_ windowing.Time, w *window) bool {
		if w.frozen == nil && w.Start.Before(t.complete) {
			return true
		}
		r.takePending(w.Start)
		r.begin(w.Span, w.frozen != nil)
		r.settled = append(r.settled, w)
		return !r.done
	})
	r.takePending(windowing.Latest)
	r.finish()
	return cmp.Or(err, t.table.failure())
}

func (r *reading) takePending(before windowing.Time) {
	for ; len(r.pending) > 0 && r.pending[0].Start.Before(before) && !r.done; r.pending = r.pending[1:] {
		r.begin(r.pending[0].Span, false)
		if r.extra == nil {
			r.extra = r.pending[0]
		} else {
			r.extra.absorb(r.pending[0])
		}
	}
}

// begin finishes the result under way, unless the given span belongs to it.
func (r *reading) begin(span windowing.Span, alone bool) {
	alone = alone || len(r.settled) > 0 && r.settled[0].frozen != nil
	if started := len(r.settled) > 0 || r.extra != nil; started && !alone && (r.span == span || r.sessions() && r.span.Overlaps(span)) {
		r.span = r.span.Union(span)
		return
	}
	r.finish()
	r.span = span
}

func (r *reading) finish() {
	settled, extra := r.settled, r.extra
	r.settled, r.extra = r.settled[:0], nil
	r.done = r.done || len(settled) > 0 && !r.span.Start.Before(r.in.Starts.End)
	wanted := r.in.After.Before(r.span.End) && !r.span.Start.Before(r.in.Starts.Start) && r.span.Start.Before(r.in.Starts.End)
	if r.done || !wanted || len(settled) == 0 && extra == nil {
		return
	}
	w := &window{tally: newTally(r.rule, r.span)}
	if len(settled) > 0 {
		w = settled[0]
	}
	if extra != nil {
		for _, other := range settled[min(1, len(settled)):] {
			w.merge(&other.tally)
			r.table.eachDistinct(r.key, other, extra.addDistinct)
		}
		w.merge(&extra.tally)
		for value := range extra.distinct {
			if len(settled) == 0 || !r.table.hasDistinct(r.key, w, value) {
				w.aggregates[value[0]].CountDistinct()
			}
		}
		w.Span = r.span
	}
	result := r.describe(r.key, w, r.watermark)
	result.Settled = extra == nil
	r.done = !r.fn(result)
}

func (t *Task) describe(key []byte, w *window, watermark windowing.Time) wire.WindowResult {
	result := wire.WindowResult{
		Key: expr.SplitKey(key), Start: w.Start.Std(), End: w.End.Std(), Values: w.values(t.names),
		State: t.stateOf(w, watermark), Settled: true, Revision: w.revision, Frozen: w.frozen != nil,
	}
	for _, p := range w.previous {
		result.Revision = max(result.Revision, p.revision)
	}
	return result
}

// meetsExpired reports whether unsettled events in a span would go to a window that has expired.
func (t *Task) meetsExpired(key []byte, span windowing.Span, s seal) bool {
	switch {
	case s.expiresAt == 0 || !span.Start.Before(s.watermark):
		return false
	case !t.sessions():
		return !s.watermark.Before(span.End) && t.expired(t.table.get(key, span.End), s)
	}
	overlapped, _ := t.overlapping(key, span, t.table.get(key, windowing.Latest))
	return slices.ContainsFunc(overlapped, func(o session) bool { return t.expired(o.window, s) })
}
