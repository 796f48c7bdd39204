package demo

import (
	"testing"
	"time"
)

func TestTheStalledConsumerGivesWayToAnOutage(t *testing.T) {
	m, err := Start(t.TempDir(), true)
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	isolate := func(isolated bool) func() {
		return func() {
			if err := m.SetIsolated(saoPaulo, isolated); err != nil {
				t.Fatal(err)
			}
		}
	}
	liftAt := func(due time.Time) func() {
		return func() {
			m.pace.until = due
			if err := m.liftDueLimit(t.Context(), 0); err != nil {
				t.Fatal(err)
			}
		}
	}
	const roundInStall = 20
	for _, step := range []struct {
		name    string
		do      func()
		stalled bool
	}{
		{"a cut without traffic", isolate(true), true},
		{"its heal", isolate(false), true},
		{"traffic", m.beginPacing, true},
		{"a cut", isolate(true), false},
		{"its heal", isolate(false), false},
		{"the catch-up", liftAt(time.Now().Add(time.Hour)), false},
		{"its end", liftAt(time.Now().Add(-time.Second)), true},
		{"another cut", isolate(true), false},
		{"the end of the traffic", m.stopPacing, true},
		{"a heal after that", isolate(false), true},
	} {
		step.do()
		if got := m.lakeIsStalled(roundInStall); got != step.stalled {
			t.Errorf("after %s, stalled is %v", step.name, got)
		}
	}
}
