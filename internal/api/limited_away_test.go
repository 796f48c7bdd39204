package api

import (
	"slices"
	"testing"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/wire"
)

func TestALimitedTokenSeesAnAbsenceWithoutItsCounts(t *testing.T) {
	since := time.Unix(1000, 0)
	got := limitedStatus(wire.Status{
		Away: []string{"c"}, Alarms: []wire.Alarm{{Code: string(alarm.MemberAway)}},
		Absences: []wire.Absence{{Region: "c", Since: since, Held: true, LateEvents: 3, ChangedKeys: 2, ChangedResults: 1}},
	}, func(string) bool { return false })
	if len(got.Away) != 1 || len(got.Alarms) != 1 || !slices.Equal(got.Absences, []wire.Absence{{Region: "c", Since: since, Held: true}}) {
		t.Errorf("got %+v", got)
	}
}
