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

// keptPieceBytes bounds the pieces that a read keeps for the next of some sliding windows.
const keptPieceBytes = 4 << 20

// reading merges one key's settled windows with its pieces, both in order of time.
type reading struct {
	*Task
	key       []byte
	in        Range
	now       vclock.Stamp
	watermark windowing.Time
	unsettled Unsettled
	fn        func(wire.WindowResult) bool
	done      bool
	err       error

	// pending has the pieces that are yet to be read. It is nil if the key can have none.
	pending *pieces
	// Unless the rule has sessions, the next window starts at from or later. kept has the pieces
	// from there on that pending has passed, and keptBytes their size.
	from      windowing.Time
	kept      []*piece
	keptBytes int

	result result
}

// result is the result that is being put together.
type result struct {
	windowing.Span
	// settled is the sum of its settled windows, of which only sessions can have several.
	// largest is the one with the most distinct values, and settledValues counts those of all.
	settled, largest        *window
	sessions, settledValues int
	extra                   *gathered
}

// Read calls fn for the results of one key, by start, until it returns false.
func (t *Task) Read(key []byte, in Range, now vclock.Stamp, unsettled Unsettled, fn func(wire.WindowResult) bool) error {
	t.table.flush()
	r := &reading{Task: t, key: key, in: in, now: now, watermark: t.watermark.Complete(now), unsettled: unsettled, fn: fn}
	after := in.After.Max(in.Starts.Start)
	// Only an earlier version of the rule had keys with another number of parts.
	if unsettled.Table != nil && bytes.Count(key, []byte{0}) == len(t.rule.Input.Key) {
		r.from = r.firstStart(after)
		r.pending = r.piecesIn(windowing.Span{Start: r.from, End: windowing.Latest})
	}
	if t.sessions() && r.pending != nil {
		after = r.from
	}
	t.table.scanKey(key, after, func(_ windowing.Time, w *window) bool {
		if w.frozen == nil && t.lacks(w.Span) {
			return true
		}
		r.takePending(w.Start)
		r.begin(w.Span, w.frozen != nil)
		r.result.addSettled(w)
		return !r.done
	})
	r.takePending(windowing.Latest)
	r.finish()
	return cmp.Or(r.err, t.table.failure())
}

// firstStart returns the time from which pieces are needed for the results that end after the given one.
func (r *reading) firstStart(after windowing.Time) windowing.Time {
	shape, floor := &r.rule.Shape, r.in.Starts.Start
	switch {
	case !after.Valid():
		return after
	case !r.sessions():
		return shape.AppendWindows(nil, shape.Pane(after))[0].Start.Max(floor)
	}
	// An unsettled event can merge a session that ended before the range with one within it.
	// One that starts before the floor is not wanted, so it is enough to see that it does.
	for {
		start := r.reachBack(after)
		if start == after || after == floor {
			return start
		}
		after = start.Max(floor)
	}
}

// filterFor returns a test of whether the fold would add a piece to the result with the given span.
func (r *reading) filterFor(span windowing.Span) func(*piece) bool {
	takes := func(span windowing.Span, exempt bool) bool {
		sealed := r.sealAt(r.now, r.watermark)
		if exempt {
			sealed = sealed.exempt()
		}
		return r.refusal(r.key, span, nil, sealed) == nil && !r.meetsExpired(r.key, span, sealed)
	}
	// The fold has gone past the stamp of a piece that will be late.
	isExempt := func(p *piece) bool { return p.stranded || p.at.Stamp < r.now }
	if r.sessions() {
		return func(p *piece) bool { return takes(p.Span, isExempt(p)) }
	}
	all := takes(span, false)
	exempt := all || takes(span, true)
	return func(p *piece) bool { return all || exempt && isExempt(p) }
}

// takePending takes the pieces of the results that start before a time.
func (r *reading) takePending(before windowing.Time) {
	switch {
	case r.pending == nil:
	case r.sessions():
		r.takeSessions(before)
	default:
		r.takeWindows(before)
	}
}

func (r *reading) takeSessions(before windowing.Time) {
	takes := r.filterFor(windowing.Span{})
	for p := r.pending.peek(); p != nil && p.Start.Before(before) && !r.done; p = r.pending.peek() {
		r.pending.next()
		if takes(p) {
			r.begin(p.Span, false)
			r.gather(p)
		}
	}
}

func (r *reading) takeWindows(before windowing.Time) {
	for !r.done {
		span, found := r.nextWindow()
		if !found || !span.Start.Before(before) {
			return
		}
		r.begin(span, false)
		if !r.done {
			r.gatherWindow(span)
		}
		r.from = span.Start.Add(1)
	}
}

// nextWindow returns the first window from r.from on that has a piece.
func (r *reading) nextWindow() (span windowing.Span, found bool) {
	for {
		if len(r.kept) == 0 {
			p := r.pending.next()
			if p == nil {
				return span, false
			}
			r.kept, r.keptBytes = append(r.kept, p), p.size
		}
		if first := r.kept[0]; !first.Start.Before(r.from) {
			for _, span := range r.rule.Shape.AppendWindows(nil, first.Span) {
				if !span.Start.Before(r.from) {
					return span, true
				}
			}
		}
		r.kept, r.keptBytes = r.kept[1:], r.keptBytes-r.kept[0].size
	}
}

// gatherWindow adds the pieces of a window, and keeps those that the next can share. If
// they are too many to keep, the next reads them again.
func (r *reading) gatherWindow(span windowing.Span) {
	takes, shared, again := r.filterFor(span), span.End, false
	if shape := &r.rule.Shape; shape.Slide > 0 {
		shared = span.Start.Add(shape.Slide)
	}
	for _, p := range r.kept {
		if p.Start.Before(span.End) && takes(p) {
			r.gather(p)
		}
	}
	for p := r.pending.peek(); p != nil && p.Start.Before(span.End); p = r.pending.peek() {
		r.pending.next()
		if takes(p) {
			r.gather(p)
		}
		again = again || r.keptBytes >= keptPieceBytes
		if !again && !p.Start.Before(shared) {
			r.kept, r.keptBytes = append(r.kept, p), r.keptBytes+p.size
		}
	}
	if again {
		r.kept, r.pending = nil, r.piecesIn(windowing.Span{Start: shared, End: windowing.Latest})
	}
}

func (r *reading) gather(p *piece) {
	if r.result.extra == nil {
		r.result.extra = &gathered{tally: newTally(r.rule, p.Span), latest: make([]vclock.Place, len(p.aggregates))}
	}
	r.result.extra.absorb(p)
}

func (r *result) addSettled(w *window) {
	r.sessions++
	r.settledValues += valuesIn(w)
	if r.settled == nil {
		r.settled, r.largest = w, w
		return
	}
	if valuesIn(w) > valuesIn(r.largest) {
		r.largest = w
	}
	r.settled.merge(&w.tally)
}

// begin finishes the result under way, unless the given span belongs to it.
func (r *reading) begin(span windowing.Span, alone bool) {
	under := &r.result
	alone = alone || under.settled != nil && under.settled.frozen != nil
	if started := under.settled != nil || under.extra != nil; started && !alone && (under.Span == span || r.sessions() && under.Overlaps(span)) {
		under.Span = under.Union(span)
		return
	}
	r.finish()
	r.result.Span = span
	r.done = r.done || !span.Start.Before(r.in.Starts.End)
}

func (r *reading) finish() {
	ready := r.result
	r.result = result{}
	wanted := r.in.After.Before(ready.End) && !ready.Start.Before(r.in.Starts.Start)
	if r.done || !wanted || ready.settled == nil && ready.extra == nil {
		return
	}
	w := ready.settled
	if w == nil {
		w = &window{tally: newTally(r.rule, ready.Span)}
	}
	if ready.extra != nil {
		w.merge(&ready.extra.tally)
		w.Span = ready.Span
		if r.countsDistinct() {
			r.countDistinct(&ready, w)
		}
	}
	described := r.describe(r.key, w, r.now)
	described.Settled = ready.extra == nil
	r.done = !r.fn(described)
}

func (t *Task) describe(key []byte, w *window, now vclock.Stamp) wire.WindowResult {
	result := wire.WindowResult{
		Key: expr.SplitKey(key), Start: w.Start.Std(), End: w.End.Std(), Values: w.values(t.layout),
		State: t.stateOf(w, now), Settled: true, Revision: w.revision, Frozen: w.frozen != nil,
	}
	if !result.Frozen {
		result.Missing = t.watermark.Missing(w.End, now)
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
