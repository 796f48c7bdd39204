package windowing

import (
	"slices"
	"testing"
	"time"

	"replicator/vclock"
)

func TestAWatermarkCanGoOnWithoutAnAbsentRegionAndIsNotCompleteUntilItIsBack(t *testing.T) {
	timing := Timing{IdleAfter: time.Second, SkipAbsent: true}
	w := NewWatermark(timing, []string{"a", "b"}, second(100))
	lease := func(until int64) {
		w.SetIdleLimits(map[string]vclock.Stamp{"b": second(until)}, time.Hour)
		w.SetAbsent([]string{"b"})
	}
	expect := func(at, complete int64, missing ...string) {
		t.Helper()
		now := second(200)
		if w.At(now).sec != at || w.Complete(now).sec != complete || !slices.Equal(w.Missing(Time{sec: 150}, now), missing) {
			t.Fatalf("got %d, complete at %d, without %v; want %d, %d and %v", w.At(now).sec, w.Complete(now).sec, w.Missing(Time{sec: 150}, now), at, complete, missing)
		}
	}
	lease(110)
	w.Advance(second(200))
	expect(200, 110, "b")
	if w.Due(Time{sec: 210}) != second(210) || w.DueComplete(Time{sec: 150}) != Never {
		t.Errorf("due at %v, and complete at %v", w.Due(Time{sec: 210}), w.DueComplete(Time{sec: 150}))
	}

	stored := encoded(w)
	w = &Watermark{Timing: timing}
	if err := w.UnmarshalBinary(stored); err != nil {
		t.Fatal(err)
	}
	lease(110)
	expect(200, 110, "b")
	lease(160)
	expect(200, 160)
	w.SetAbsent(nil)
	expect(200, 200)
}
