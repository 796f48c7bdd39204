package windows

import (
	"cmp"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/fold/task"
	"replicator/internal/rules"
	"replicator/windowing"
)

// A window can still be open when its first events have been trimmed. Freezing it would turn away
// live events for the rest of its life. So if a changed rule has the same windows as before, such a
// window is carried over: it keeps what it has counted, and counts on under the new rule.

// coverage says which windows a table has all the events of.
type coverage struct {
	// complete is the time before which no window may start, since events of it may have been trimmed.
	complete windowing.Time
	// Exempt are the windows that were open at the change: they start at openFrom or later, and end after openAfter.
	openFrom, openAfter windowing.Time
}

var coversAll = coverage{complete: windowing.Earliest, openFrom: windowing.Latest, openAfter: windowing.Latest}

func (c coverage) lacks(span windowing.Span) bool {
	return span.Start.Before(c.complete) && (span.Start.Before(c.openFrom) || !c.openAfter.Before(span.End))
}

// carry describes the rule of the old table. Semantics 1 keeps none.
type carry struct {
	grouping   string
	aggregates []string
	coverage   coverage
}

func definitions(rule *rules.Window) (all []string) {
	for _, a := range rule.Aggregates {
		all = append(all, a.Definition())
	}
	return all
}

func (t *Task) noteEarlierRule(before task.Task) {
	if earlier, ok := before.(*Task); ok && !t.firstSemantics() {
		t.carry = carry{earlier.rule.Grouping(), definitions(earlier.rule), t.coverage}
	}
}

// beginCarry decides whether a new table carries the open windows over, and stores that.
func (t *Task) beginCarry() {
	c := t.carry
	if c.grouping == "" {
		return
	}
	if c.grouping == t.rule.Grouping() && !t.sessions() && t.complete != windowing.Earliest {
		t.openFrom, t.openAfter = c.coverage.complete.Min(c.coverage.openFrom), t.old.watermark
	}
	var w codec.Writer
	w.Text(c.grouping)
	w.Texts(c.aggregates)
	for _, at := range []windowing.Time{c.coverage.complete, c.coverage.openFrom, c.coverage.openAfter, t.openFrom, t.openAfter} {
		w = task.AppendTime(w, at)
	}
	t.Store.Put(t.table.carry, w)
}

func (t *Task) loadCarry() error {
	t.carry.coverage, t.openFrom, t.openAfter = coversAll, windowing.Latest, windowing.Latest
	data, found := t.Store.Get(t.table.carry)
	if !found {
		return nil
	}
	r := codec.NewReader(data)
	t.carry = carry{r.Text(), r.Texts(), coverage{task.ReadTime(r), task.ReadTime(r), task.ReadTime(r)}}
	t.openFrom, t.openAfter = task.ReadTime(r), task.ReadTime(r)
	return r.Close()
}

// carries reports whether an old window is carried over. One that has lost no event is computed again instead.
func (t *Task) carries(old *window) bool {
	if old.frozen != nil || !t.openAfter.Before(old.End) || old.first >= t.old.from || t.lacks(old.Span) {
		return false
	}
	// New zone data can have moved a calendar's windows.
	shape := &t.rule.Shape
	return shape.Unit == "" || shape.Pane(old.Start) == old.Span
}

// carriesEvent reports whether an event of history is left to a window that will be carried over.
func (t *Task) carriesEvent(key []byte, span windowing.Span) bool {
	at := t.current.position
	if t.phase != history || at.logTime() > t.old.until || !t.openAfter.Before(span.End) {
		return false
	}
	old := t.oldTable().get(key, span.End)
	return old != nil && t.carries(old) && (at.logTime() < t.old.until || !old.last.before(at))
}

// carryOver adds an old window to the new one, which has only the events since the change.
// If the step is full first, it returns false, and must be called again.
func (t *Task) carryOver(key []byte, old *window) (done bool) {
	w := t.table.get(key, old.End)
	if w == nil {
		w = &window{tally: newTally(t.rule, old.Span), set: old.End, last: old.last}
		t.table.arm(timer{old.End, string(key)})
	}
	// sources has, for each aggregate, the index of the same one in the old window, or -1.
	var sources []int
	for _, definition := range definitions(t.rule) {
		source := slices.Index(t.carry.aggregates, definition)
		if source >= 0 && old.lacking&(1<<source) != 0 {
			source = -1
		}
		sources = append(sources, source)
	}
	done = t.drainDistinct(t.oldTable().setPrefix(key, old.set), func(value string) {
		for i, source := range sources {
			if source == int(value[0]) {
				t.addDistinct(key, w, string([]byte{byte(i)})+value[1:])
			}
		}
	})
	if done {
		w.inherit(old, sources)
	}
	t.table.put(key, w.End, w)
	t.spent.bytes += len(key) + w.size()
	return done
}

// inherit counts an old window's events before w's own. The distinct values have been counted already.
func (w *window) inherit(old *window, sources []int) {
	w.carried, w.first = true, min(old.first, cmp.Or(w.first, old.first))
	w.events += old.events
	for i, source := range sources {
		if source < 0 {
			w.lacking |= 1 << i
		} else if w.aggregates[i].Func != windowing.Distinct {
			sum := old.aggregates[source]
			sum.Merge(&w.aggregates[i])
			w.aggregates[i] = sum
		}
	}
}
