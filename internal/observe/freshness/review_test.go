package freshness

import (
	"strings"
	"testing"
	"time"

	"replicator/internal/base/clock"
	"replicator/internal/base/wire"
)

type stoppedClock struct {
	clock.Clock
	at time.Duration
}

func (c *stoppedClock) Elapsed() time.Duration { return c.at }

func TestASummaryThatIsNotRenewedSaysSo(t *testing.T) {
	now := &stoppedClock{at: time.Hour + 2*time.Second}
	m := &Meter{opts: Options{Region: "east", Clock: now}}
	m.summary.Store(&Summary{at: time.Hour})
	if s := m.Summary(); s.FoldSeconds != 0 || len(s.Behind) != 0 {
		t.Errorf("after 2 s: %+v", s)
	}
	now.at = time.Hour + time.Minute
	if s := m.Summary(); s.FoldSeconds != 60 || len(s.Behind) != 1 || s.Behind[0].Kind != wire.QueueFold || !strings.Contains(s.Behind[0].Why, "measured for 1m") {
		t.Errorf("after a minute: %+v", s)
	}
}
