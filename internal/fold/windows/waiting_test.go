package windows_test

import (
	"testing"
	"time"

	"replicator/internal/test/foldtest"
)

func TestABatchThatTakesSeveralStepsRevisesEachWindowOnce(t *testing.T) {
	m := newMesh(t, 1)
	s := randomSpec(t, m.rng, shapes[1])
	s.size, s.slide, s.gap, s.unit, s.lateness, s.filtered = 5*time.Hour, time.Minute, 0, "", 0, false
	m.apply(only(s))
	m.pass(time.Second)
	at := m.Now
	large := func() {
		events := make([]usage, 200) // in 300 windows each
		for i := range events {
			events[i] = usage{subject: "a", amount: "1", time: at}
		}
		m.publish(0, events...)
		m.pass(24 * time.Hour)
	}
	large()
	large()

	r := m.folded()
	m.checkValues(r, s)
	results := table(t, r, "w")
	if emitted := len(stream(t, r, "window.w")); len(results) != 300 || emitted != 600 {
		t.Errorf("%d windows were emitted %d times; want 300, closed once and revised once", len(results), emitted)
	}
	m.disturbed(r, func(*foldtest.Replica) {})
}
