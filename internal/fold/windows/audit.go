package windows

import (
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/rules"
	"replicator/vclock"
	"replicator/windowing"
)

// Audit adds up the events behind one settled result again. Only KeptOut needs the lock of the fold.
type Audit struct {
	// Result is the result as it stood, and Events how many events it counted.
	Result wire.WindowResult
	Events uint64

	task   *Task
	key    string
	window *window
	layout rules.Layout
	sample sampler
	sum    partial
}

// Audit returns an audit of the settled window with the given key and start, or nil.
func (t *Task) Audit(key []byte, start windowing.Time, now vclock.Stamp) (a *Audit, err error) {
	t.table.flush()
	t.table.scanKey(key, start, func(_ windowing.Time, w *window) bool {
		if w.Start == start && (w.frozen != nil || !t.lacks(w.Span)) {
			a = &Audit{
				Result: t.describe(key, w, now), Events: w.events,
				task: t, key: string(key), window: w, layout: t.layout, sample: sampler{rule: t.rule, second: t.second}, sum: partial{tally: newTally(t.rule, w.Span)},
			}
		}
		return a == nil && (w.frozen != nil || w.Start.Before(start))
	})
	return a, t.table.failure()
}

// Compare returns -1 for a batch that is older than the result's first, +1 for one after its last, and otherwise 0.
func (a *Audit) Compare(at, anchor vclock.Place) int {
	switch {
	case a.window.last.before(position{at, anchor}):
		return 1
	case at.Stamp < a.window.first:
		return -1
	}
	return 0
}

// KeptOut reports whether the result took nothing of a batch, since it was sealed by then. It can have taken an exempt one after that.
func (a *Audit) KeptOut(at vclock.Place) bool {
	kept, hadLate := a.task.keptSeal(at)
	return hadLate && (kept.covers(a.window.End) || !a.task.sessions() && a.task.expired(a.window, kept))
}

// Add counts an event, given in settled order, if it belongs to the result.
func (a *Audit) Add(e *event.Event, at vclock.Place) bool {
	s := &a.sample
	if selected, _ := s.read(e, at); !selected || string(s.key) != a.key || s.time.Before(a.window.Start) || a.window.End.Before(s.pane.End) {
		return false
	}
	a.sum.add(s)
	s.eachDistinct(func(value string) {
		if _, known := a.sum.distinct[value]; !known {
			a.sum.addDistinct(value)
			a.sum.aggregates[value[0]].CountDistinct()
		}
	})
	return true
}

// Sum returns the values of the events added.
func (a *Audit) Sum() []byte { return a.sum.render(a.layout, a.window.lacking) }

// Carried reports whether an earlier version of the rule counted some of the events, since the first are past retention.
func (a *Audit) Carried() bool { return a.window.carried }

// MayBeTrimmed reports whether trimming up to a stamp can have taken events of the result.
func (a *Audit) MayBeTrimmed(upTo vclock.Stamp) bool { return a.window.first <= upTo }
