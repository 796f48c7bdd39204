package joins

import (
	"replicator/internal/base/reason"
	"replicator/internal/event"
	"replicator/vclock"
)

// Forecast implements task.Forecaster. It looks for no partners, so it misses what depends on them.
func (t *Task) Forecast(stream string, e *event.Event, at vclock.Place, now vclock.Stamp) (rejected, late *reason.Reason) {
	for s := left; s <= right; s++ {
		if t.selector(s).Stream != stream {
			continue
		}
		entry, why := t.read(s, e, at)
		if why != nil {
			rejected = why.OnSide(s.String())
		}
		if entry != nil && t.hasLateness() && t.keptUntil(entry).Before(t.watermark.Complete(now)) {
			late = reason.JoinExpired.With().OnSide(s.String())
		}
	}
	return rejected, late
}
