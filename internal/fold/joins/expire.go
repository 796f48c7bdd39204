package joins

import (
	"replicator/internal/base/jsonout"
	"replicator/internal/fold/derived"
	"replicator/vclock"
	"replicator/windowing"
)

// Due implements task.Task.
func (t *Task) Due() (vclock.Stamp, bool) {
	switch {
	case t.current.backlog:
		// GoLive may have moved the task's log time past the batch's.
		return t.watermark.Due(windowing.Earliest), true
	case t.reading || t.table.nextTimer == windowing.Latest:
		return 0, false
	}
	// A partner exactly at the deadline still matches, so reaching it is not enough.
	return t.watermark.Due(t.table.nextTimer.Add(1)), true
}

// Fire implements task.Task.
func (t *Task) Fire(now vclock.Stamp) error {
	if t.current.backlog {
		t.workOffBacklog()
		return t.table.failure()
	}
	watermark := t.watermark.Advance(now)
	for _, e := range t.table.takeDue(watermark) {
		if e.waiting && !e.reported {
			t.report(e, now)
		}
		isOver := t.goesByLateness(e) && t.keptUntil(e).Before(watermark)
		// Where the watermark has gone on without a member, that member's events may still be partners.
		e.exempt = e.exempt || isOver && !t.keptUntil(e).Before(t.watermark.Complete(now))
		if len(e.key) == 0 || isOver && !e.exempt {
			t.table.remove(e)
		} else {
			t.retire(e)
		}
	}
	return t.table.failure()
}

func (t *Task) report(e *entry, now vclock.Stamp) {
	t.table.setReported(e, true)
	out := derived.Event{ID: e.name, Type: TypeUnmatched, Subject: subjectOf(e), Time: now, Home: e.at.Origin.Region}
	text := t.quote(&out, e)
	out.Data = jsonout.Object{}.Raw(e.side.String(), text)
	if missing := t.watermark.Missing(t.deadline(e).Add(1), now); missing != nil && len(e.key) > 0 {
		out.Data = out.Data.Texts("missing", missing)
	}
	t.Out.EmitOnce(Stream(t.name), e.at.Stamp, out)
}
