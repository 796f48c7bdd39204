package event_test

import (
	"testing"
	"time"

	"replicator/internal/event"
)

func TestTheInstantOfALeapSecondStaysInItsMonth(t *testing.T) {
	for written, want := range map[string]string{
		"2016-12-31T23:59:60Z":        "2016-12-31T23:59:59.999999999Z",
		"2016-12-31t20:59:60.5-03:00": "2016-12-31T23:59:59.999999999Z",
		"2016-12-31T23:59:59.25Z":     "2016-12-31T23:59:59.25Z",
	} {
		e := event.View([]byte(with(`"time":"` + written + `"`)))
		if got, timed := e.Instant(); !timed || got.Format(time.RFC3339Nano) != want {
			t.Errorf("%s is read as %v, want %s", written, got, want)
		}
	}
}
