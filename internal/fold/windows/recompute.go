package windows

import (
	"bytes"
	"cmp"

	"replicator/internal/base/codec"
	"replicator/internal/base/jsonout"
	"replicator/internal/base/reason"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/task"
	"replicator/internal/rules"
	"replicator/vclock"
	"replicator/windowing"
)

// A changed rule fills a new table from history, and emits nothing meanwhile. Then
// each result that the old table has emitted is handed to the window that takes its
// place, which revises it on closing if it differs. So readers see one revision for
// each result that changed, and none of the steps on the way.

// predecessor is the table of the rule before the change.
type predecessor struct {
	// generation is zero if there is none.
	generation uint64
	layout     rules.Layout
	watermark  windowing.Time
	// from is the stamp at which history began, and until that of the last batch that the table can have.
	from, until vclock.Stamp
	// at is when the hand-over began, and next the position that it has reached.
	at   vclock.Stamp
	next []byte

	// The rest is not stored. discarded spares a freeze that takes several steps from scanning what it has deleted.
	table     *table
	discarded *windowing.Time
}

func (t *Task) oldTable() *table {
	if t.old.table == nil {
		t.old.table = newTable(t.Store, t.name, t.old.generation)
	}
	return t.old.table
}

// Start implements task.Task.
func (t *Task) Start(s task.Start) error {
	if t.phase == history {
		t.table.drop() // it has emitted nothing
		t.dropWaiting()
	} else if t.generation > 0 {
		t.old = predecessor{generation: t.generation, layout: t.layout, watermark: t.watermark.Complete(s.Now), until: s.Now}
		t.noteEarlierRule(s.Before)
	} else {
		t.old = predecessor{watermark: windowing.Earliest}
	}
	t.phase = history
	t.generation++
	t.old.from = s.From
	t.layout = t.rule.Layout
	t.table = newTable(t.Store, t.name, t.generation)
	t.saveOutputs()
	t.watermark = windowing.NewWatermark(t.rule.Timing, t.Members, s.Now)
	t.omissions = Omissions{}
	t.setSecond(secondFrom(1))
	t.noteSecond(vclock.Place{})
	t.frozenUntil = windowing.Earliest
	t.coverage = coversAll
	if s.Truncated {
		t.complete = windowing.TimeAt(s.From).Add(t.rule.Shape.Gap)
		why := reason.WindowsNotRecomputed.With("before", t.complete.String())
		t.Out.Emit(derived.Rejected, derived.Event{
			ID: s.IncompleteID(t.name, t.Semantics), Type: "window.not_recomputed", Time: s.Now, Home: t.HomeOf([]byte(t.name)),
			Data: t.Out.Because(jsonout.Object{}.Text("rule", t.name), why).Text("before", t.complete.String()).Raw("event", []byte("null")),
		})
	}
	t.beginCarry()
	return t.table.failure()
}

// GoLive implements task.Task.
func (t *Task) GoLive(now vclock.Stamp) error {
	t.watermark.Advance(now)
	t.watermark.Raise(t.old.watermark)
	t.table.flush()
	t.table.cache = newCache()
	t.phase = handOver
	t.old.at = now
	if t.old.generation == 0 {
		t.phase = live
	}
	return t.table.failure()
}

// handOverSome hands over one step's worth of the old table, and drops that table after the last.
func (t *Task) handOverSome() error {
	type keyed struct {
		key []byte
		session
	}
	var some []keyed
	old, from, size := t.oldTable(), t.old.next, 0
	t.old.next = nil
	old.scan(from, nil, func(key []byte, slot windowing.Time, w *window) bool {
		key = bytes.Clone(key)
		if len(some) == closeAtOnce || size >= stepBytes {
			t.old.next = task.AppendTime(key, slot)
			return false
		}
		some, size = append(some, keyed{key, session{w, slot}}), size+len(key)+w.size()
		return true
	})
	for _, s := range some {
		done := !t.spent.full()
		if done {
			done = t.handOver(s.key, s.window)
		}
		if !done {
			t.old.next = task.AppendTime(s.key, s.slot)
			break
		}
	}
	if t.old.next == nil {
		old.drop()
		t.phase = live
		t.old = predecessor{}
	}
	return cmp.Or(old.failure(), t.table.failure())
}

// handOver deals with one old window. If the step is full first, it returns false, and must be called again.
func (t *Task) handOver(key []byte, old *window) (done bool) {
	switch {
	case old.frozen == nil && t.carry.coverage.lacks(old.Span):
		return true // the earlier rule had only a part of its events, and never showed it
	case t.carries(old):
		carried := t.carryOver(key, old)
		if !carried {
			return false
		}
	case t.mustFreeze(key, old):
		return t.freeze(key, old)
	}
	t.handOverAnnounced(key, old)
	old.reopen(t.old.layout)
	for _, p := range append(old.previous, t.oldTable().takeReplaced(key, old, maxReplacedBytes)...) {
		if successor, slot := t.successorOf(key, p.Span); successor != nil {
			t.addReplaced(key, successor, p)
			t.table.put(key, slot, successor)
			t.spent.bytes += len(key) + successor.size()
		} else {
			t.withdraw(key, p, t.old.at)
		}
	}
	return old.spilled == 0
}

// successorOf returns the window with the same span, or the first session that overlaps it.
func (t *Task) successorOf(key []byte, span windowing.Span) (successor *window, slot windowing.Time) {
	after := span.End.Add(-1)
	if t.sessions() {
		after = span.Start
	}
	t.table.scanKey(key, after, func(s windowing.Time, w *window) bool {
		usable := w.frozen == nil && !t.lacks(w.Span)
		if usable && (w.Span == span || t.sessions() && w.Overlaps(span)) {
			successor, slot = w, s
		}
		return successor == nil && w.End.Before(span.End)
	})
	return successor, slot
}

func (p predecessor) write(w *codec.Writer) {
	w.Uint(p.generation)
	w.Texts(p.layout.Aggregates())
	*w = task.AppendTime(*w, p.watermark)
	w.Stamp(p.from)
	w.Stamp(p.until)
	w.Stamp(p.at)
	w.Bytes(p.next)
}

func readPredecessor(r *codec.Reader) predecessor {
	return predecessor{generation: r.Uint(), layout: rules.Layout{Names: r.Texts()}, watermark: task.ReadTime(r), from: r.Stamp(), until: r.Stamp(), at: r.Stamp(), next: r.Bytes()}
}
