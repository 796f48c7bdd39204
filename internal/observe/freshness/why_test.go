package freshness

import (
	"strings"
	"testing"

	"replicator/internal/base/alarm"
	"replicator/internal/base/member"
	"replicator/internal/fold"
	"replicator/vclock"
)

func TestAPausedFoldNamesItsAlarmAndBlamesNoPeer(t *testing.T) {
	m := &Meter{moment: moment{paused: true, waitingFor: []string{"west"}}}
	if why := m.whyOfFold(front{}); !strings.Contains(why, string(alarm.FoldPaused)) || strings.Contains(why, "west") {
		t.Errorf("got %q", why)
	}
}

func TestTheFoldNamesTheRegionWhoseBacklogIsLate(t *testing.T) {
	far, near := vclock.Origin{Region: "far"}, vclock.Origin{Region: "near"}
	m := &Meter{moment: moment{progress: fold.Progress{Presence: &fold.Presence{Missing: member.Set{member.Of(far)}}}}}
	for origin, named := range map[vclock.Origin]bool{far: true, near: false} {
		if why := m.whyOfFold(front{origin: origin}); strings.Contains(why, origin.Region) != named {
			t.Errorf("for an event of %s, got %q", origin.Region, why)
		}
	}
}
