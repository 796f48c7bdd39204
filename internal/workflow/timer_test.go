package workflow

import (
	"testing"
	"time"
)

func TestATimerOutlastsTheReportOfAVoidDecision(t *testing.T) {
	s := newStory(t, undoable)
	s.order("a")
	s.rest()
	in := s.driver.load(checkout("a"))
	in.unreported = append(in.unreported, in.Leader().Last().Move)
	s.driver.changed(checkout("a"), in)
	// The step times out in the same turn as the report is due.
	s.Advance(2 * time.Hour)
	s.rest()
	s.expect("a", "compensating", "charge", "refund")
}
