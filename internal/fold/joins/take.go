package joins

import (
	"replicator/internal/base/reason"
	"replicator/internal/event"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/task"
	"replicator/internal/rules/expr"
	"replicator/vclock"
	"replicator/windowing"
)

func (t *Task) selector(s side) *expr.Selector {
	if s == left {
		return &t.rule.Left
	}
	return &t.rule.Right
}

// Take implements task.Task.
func (t *Task) Take(in *task.Input) error {
	b, latest := in.Batch, windowing.Earliest
	t.watermark.Advance(in.LogTime)
	t.current = currentBatch{horizon: in.Horizon, watermark: t.watermark.Complete(in.LogTime)}
	t.beginStep(t.takingPace())
	if t.changed && in.LogTime <= t.start.Now {
		// An earlier version may have matched these, so they must not turn late and leave their partners unmatched.
		t.current.watermark = windowing.Earliest
	}
	for i := range in.Changes {
		c := &in.Changes[i]
		for s := left; s <= right; s++ {
			if c.Op != task.Added || t.selector(s).Stream != b.Stream {
				continue
			}
			e, why := t.read(s, &c.Event, c.At)
			if why != nil {
				t.Out.Reject(derived.Rejected, t.name, b.Stream, c.Event, c.At, why.OnSide(s.String()))
			}
			if e == nil {
				continue
			}
			// A stranded event says nothing of where its publisher stands in event time.
			e.stranded = b.Stranded != nil
			e.exempt, e.logTime = e.stranded || in.Late, in.LogTime
			if !e.stranded {
				latest = latest.Max(e.time)
			}
			t.admit(e)
		}
	}
	if !t.step.deferred {
		t.spill()
	}
	if in.Late {
		latest = latest.Min(windowing.TimeAt(b.Stamp))
	}
	t.watermark.Contribute(b.Origin.Region, latest)
	return t.table.failure()
}

// read returns an event's entry on one side, or nil if that side does not select it.
func (t *Task) read(s side, e *event.Event, at vclock.Place) (*entry, *reason.Reason) {
	sel := t.selector(s)
	if selected, why := sel.Matches(e, at.Origin.Region, t.Semantics); why != nil || !selected {
		return nil, why
	}
	key, complete, why := sel.AppendKey(nil, new(expr.OfEvent(e, at.Origin.Region, t.Semantics)))
	if why != nil {
		return nil, why
	}
	if !complete {
		key = nil
	}
	return &entry{
		key: key, side: s, time: task.EventTime(e, at, t.Semantics), at: at, event: event.AppendDelivered(make([]byte, 0, len(e.Raw)+160), e.Raw, at),
		name: derived.ID(TypeUnmatched, t.name, s.String(), sel.Stream, e.Identity().String(), at.Stamp.String()),
	}, nil
}
