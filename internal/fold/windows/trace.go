package windows

import (
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/rules/expr"
	"replicator/vclock"
	"replicator/windowing"
)

// Traced is an event that counts, with what the fold knows of it.
type Traced struct {
	Event *event.Event
	// Anchor is At, unless the event's batch was late.
	At, Anchor vclock.Place
	// Settled is set once the fold has passed it, and Old once it is below the horizon.
	Settled, Old bool
	// ReportedLate is set if some version of the rule has put it in sys.late.
	ReportedLate bool
}

// Trace says what became of an event in each of its windows, up to a limit, and how many there are.
// It says that an event was counted only if the window itself shows that. It needs the fold's lock exclusively.
func (t *Task) Trace(e Traced, now vclock.Stamp, limit int) (out []wire.TraceWindow, windows int, err error) {
	s := sampler{rule: t.rule, second: t.second}
	if !e.Settled {
		s.second = secondFrom(t.Semantics)
	}
	if selected, why := s.read(e.Event, e.At); why != nil {
		return []wire.TraceWindow{{Name: t.name, Outcome: wire.TraceRejected, Reason: why.Error()}}, 1, nil
	} else if !selected {
		return []wire.TraceWindow{{Name: t.name, Outcome: wire.TraceFiltered, Reason: "the rule's types or where leave it out"}}, 1, nil
	}
	ready := t.Ready(now)
	if ready {
		t.table.flush()
	}
	for _, span := range s.spans[:min(limit, len(s.spans))] {
		one := wire.TraceWindow{Name: t.name, Key: expr.SplitKey(s.key), Outcome: wire.TracePending}
		if !t.sessions() {
			one.Start, one.End = new(span.Start.Std()), new(span.End.Std())
		}
		switch {
		case !e.Settled:
			one.Reason = "it has not settled, so only a provisional result can include it"
		case !ready:
			one.Reason = "the rule is being computed"
		default:
			w := t.holding(s.key, span)
			one.Outcome, one.Reason = t.outcome(e, span, w)
			if one.Outcome == wire.TraceCounted {
				one.Result = new(t.describe(s.key, w, now))
				one.Start, one.End = &one.Result.Start, &one.Result.End
			}
		}
		out = append(out, one)
	}
	return out, len(s.spans), t.table.failure()
}

// holding returns the window with a span, or the session that covers it, or nil.
func (t *Task) holding(key []byte, span windowing.Span) (found *window) {
	t.table.scanKey(key, span.End.Add(-1), func(_ windowing.Time, w *window) bool {
		if w.Span == span || t.sessions() && !span.Start.Before(w.Start) {
			found = w
		}
		return false
	})
	return found
}

// outcome says what became of a settled event, from its batch's seal and the range of batches that w has events of.
func (t *Task) outcome(e Traced, span windowing.Span, w *window) (outcome, reason string) {
	kept, hadLate := t.keptSeal(e.At)
	within := w != nil && w.first <= e.At.Stamp && !w.last.before(position{e.At, e.Anchor})
	sealed := hadLate && kept.covers(span.End)
	// An exempt event can change a sealed window after a late one, so `within` alone proves nothing of a late one.
	doubted := e.Old && t.rule.Timing.Lateness != windowing.Unlimited || t.sessions() && hadLate && e.ReportedLate
	switch {
	case w != nil && w.frozen != nil:
		return wire.TraceUnknown, "an earlier version of the rule computed this window, and it could not be computed again"
	case sealed && !t.sessions():
		return wire.TraceLate, "the window was sealed when the event settled"
	case hadLate && t.expired(w, kept) && !t.sessions():
		return wire.TraceLate, "the window was closed, and older than dedup_window, when the event settled"
	case w != nil && t.lacks(w.Span), w == nil && t.lacks(span):
		return wire.TraceUnknown, "the window is not computed: some of its events may have been trimmed before the rule was applied"
	case within && !doubted:
		return wire.TraceCounted, ""
	case within && e.Old:
		return wire.TraceUnknown, "the event has passed retention, and with it the record of whether it was late"
	case within:
		return wire.TraceUnknown, "it was reported late, but a session that covers it has changed since"
	case e.ReportedLate, t.sessions() && hadLate:
		return wire.TraceLate, "the window took no more events when the event settled"
	}
	return wire.TraceUnknown, "the window does not hold it, and no record of the reason is left"
}
