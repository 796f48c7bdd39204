package windows

import (
	"replicator/internal/base/reason"
	"replicator/internal/event"
	"replicator/vclock"
	"replicator/windowing"
)

// Forecast implements task.Forecaster.
func (t *Task) Forecast(_ string, e *event.Event, at vclock.Place, now vclock.Stamp) (rejected, late *reason.Reason) {
	s := sampler{rule: t.rule, second: secondFrom(t.Semantics)}
	selected, rejected := s.read(e, at)
	if !selected {
		return rejected, nil
	}
	sealed := t.sealAt(at.Stamp, t.watermark.Complete(now))
	if t.sessions() {
		overlapped, _ := t.overlapping(s.key, s.pane, t.table.get(s.key, windowing.Latest))
		return nil, t.sessionRefusal(s.key, s.pane, overlapped, sealed)
	}
	for _, span := range s.spans {
		if why := t.refusal(s.key, span, t.table.get(s.key, span.End), sealed); why != nil {
			late = why
		}
	}
	return nil, late
}
