package fold

import (
	"slices"
	"strings"

	"replicator/internal/base/reason"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/fold/task"
	"replicator/vclock"
)

// Forecast returns the first rule's report that an unsettled event of a stream is rejected, and likewise
// that it is late, or nil. A rule that is reading history has no say. Only Exclusive lets a reader call it.
func (v View) Forecast(stream string, e *event.Event, at vclock.Place) (rejected, late *wire.Report) {
	for _, j := range v.jobs {
		forecaster, ok := j.task.(task.Forecaster)
		if !ok || v.computation(j.rule) >= 0 || !slices.Contains(j.reads, stream) {
			continue
		}
		_, name, _ := strings.Cut(j.rule, ".") // a report names a rule without its kind
		whyRejected, whyLate := forecaster.Forecast(stream, e, at, v.LogTime())
		if rejected == nil && whyRejected != nil {
			rejected = ReportOf(name, e, whyRejected)
		}
		if late == nil && whyLate != nil {
			late = ReportOf(name, e, whyLate)
		}
	}
	return rejected, late
}

// ReportOf names an event that a rule leaves out, for its publisher.
func ReportOf(rule string, e *event.Event, why *reason.Reason) *wire.Report {
	return &wire.Report{Rule: rule, Code: string(why.Code), Reason: why.Error(), ID: string(e.ID()), Source: string(e.Source()), SourceRow: e.SourceRow()}
}
