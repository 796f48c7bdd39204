package metrics

import (
	"slices"

	"replicator/internal/api/requests"
	"replicator/internal/base/wire"
)

var (
	memberAway     = gauge("member_away", "Whether settling goes on without a member.", "member")
	absenceStart   = gauge("absence_start_timestamp_seconds", "When a member's latest absence began, or 0 if it has had none.", "member")
	absenceEvents  = gauge("absence_late_events", "Events of a member's latest absence that have settled late.", "member")
	absenceKeys    = gauge("absence_changed_keys", "Keys that the late events of a member's latest absence have changed.", "member")
	absenceResults = gauge("absence_changed_results", "Results that the late events of a member's latest absence have revised.", "member")
)

// addAbsences gives every member each series, so that a first absence shows as a change.
func (s *scrape) addAbsences(v requests.Vitals) {
	for _, m := range v.Members {
		var latest wire.Absence
		var start float64
		if i := slices.IndexFunc(v.Absences, func(a wire.Absence) bool { return a.Region == m }); i >= 0 {
			latest = v.Absences[i]
			start = float64(latest.Since.UnixMilli()) / 1000
		}
		s.add(memberAway, oneIf(slices.Contains(v.Away, m)), m)
		s.add(absenceStart, start, m)
		s.add(absenceEvents, float64(latest.LateEvents), m)
		s.add(absenceKeys, float64(latest.ChangedKeys), m)
		s.add(absenceResults, float64(latest.ChangedResults), m)
	}
}
