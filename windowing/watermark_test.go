package windowing

import (
	"bytes"
	"math"
	"testing"
	"time"

	"replicator/vclock"
)

func second(n int64) vclock.Stamp { return vclock.Stamp(n * 1e9) }

func TestTheWatermarkFollowsTheSlowestRegionThatIsNotIdle(t *testing.T) {
	w := NewWatermark(Timing{OutOfOrder: 5 * time.Second, IdleAfter: 20 * time.Second}, []string{"a", "b"}, second(100))
	for _, step := range []struct {
		why         string
		now         int64
		region      string
		event, want int64
	}{
		{"b has said nothing", 101, "a", 90, Earliest.sec},
		{"the least of the regions", 102, "b", 95, 85},
		{"an event counts no later than its stamp", 103, "a", 9999, 90},
		{"a stranger counts for nothing", 104, "c", 104, 90},
		{"an old event does not postpone idleness", 121, "b", 90, 90},
		{"b is idle, and a holds it back", 122, "", 0, 98},
		{"all are idle", 123, "", 0, 118},
		{"a region that wakes does not take it back", 130, "a", 126, 125},
		{"and holds it", 149, "", 0, 125},
	} {
		w.Advance(second(step.now))
		w.Contribute(step.region, Time{sec: step.event})
		if got := w.At(second(step.now)); got != (Time{sec: step.want}) {
			t.Fatalf("%s: got %d, want %d", step.why, got.sec, step.want)
		}
	}
	if m := w.Regions(second(149)); m[0] != (RegionWatermark{"a", Time{sec: 121}, false}) || m[1] != (RegionWatermark{"b", Time{sec: 144}, true}) {
		t.Errorf("the regions are at %v", m)
	}
	if due := w.Due(TimeOf(landmarks[len(landmarks)-1])); due != math.MaxInt64 {
		t.Errorf("the year 9999 is due at %v", due)
	}
	w.Raise(Time{sec: 140})
	if w.At(second(149)) != (Time{sec: 140}) {
		t.Error("it was not raised")
	}
}

// One watermark sees only contributions. The other is also advanced between them, and restored from its encoding.
func TestTicksAndRestartsDoNotChangeTheWatermark(t *testing.T) {
	r := seeded(t)
	regions := []string{"a", "b", "c"}
	for round := range 400 {
		timing := Timing{OutOfOrder: time.Duration(r.IntN(3) * r.IntN(10)), IdleAfter: time.Duration(1 + r.IntN(40))}
		now, last := vclock.Stamp(1000), Earliest
		quiet, ticked := NewWatermark(timing, regions, now), NewWatermark(timing, regions, now)
		var limits map[string]vclock.Stamp
		for range 50 {
			for end := now + vclock.Stamp(r.IntN(25)); now < end; now++ {
				at := ticked.At(now)
				if at.Before(last) || at != quiet.At(now) || r.IntN(3) == 0 && ticked.Advance(now) != at {
					t.Fatalf("round %d at %d: %v after %v, and %v without ticks", round, now, at, last, quiet.At(now))
				}
				last = at
			}
			quiet.Advance(now)
			ticked.Advance(now)
			region, latest := regions[r.IntN(3)], TimeAt(now).Add(time.Duration(r.IntN(60)-45))
			quiet.Contribute(region, latest)
			ticked.Contribute(region, latest)
			if r.IntN(3) == 0 && round%2 == 1 {
				limits = map[string]vclock.Stamp{regions[r.IntN(3)]: vclock.Stamp(r.IntN(2)) * (now - vclock.Stamp(r.IntN(40)))}
			}
			stored := encoded(ticked)
			ticked = &Watermark{Timing: timing}
			err := ticked.UnmarshalBinary(stored)
			if err != nil || !bytes.Equal(encoded(ticked), encoded(quiet)) {
				t.Fatalf("round %d at %d: ticks changed the state (%v)", round, now, err)
			}
			quiet.SetIdleLimits(limits, 5*time.Second)
			ticked.SetIdleLimits(limits, 5*time.Second)
			target, want := TimeAt(now).Add(time.Duration(r.IntN(100)-60)), now
			for want != Never && quiet.At(want).Before(target) {
				want++
				if want > now+100 {
					want = Never
				}
			}
			if got := quiet.Due(target); got != want {
				t.Fatalf("round %d: %v is due at %d, want %d", round, target, got, want)
			}
		}
	}
}

func TestAnIdleRegionGoesNoFurtherThanItsLimit(t *testing.T) {
	w := NewWatermark(Timing{OutOfOrder: 5 * time.Second, IdleAfter: 20 * time.Second}, []string{"a", "b"}, second(100))
	w.SetIdleLimits(map[string]vclock.Stamp{"b": 0}, 5*time.Second)
	if w.Advance(second(200)).Valid() || w.Due(Time{sec: -1000}) != Never {
		t.Fatal("a limit of zero lets the watermark move")
	}
	w.Contribute("b", Time{sec: 150})
	for _, step := range []struct {
		why              string
		now, until, want int64
		idle             bool
	}{
		{"never below what it has contributed", 300, 120, 145, false},
		{"behind", 400, 250, 245, false},
		{"caught up", 500, 499, 494, true},
		{"down", 600, 499, 494, false},
	} {
		w.SetIdleLimits(map[string]vclock.Stamp{"b": second(step.until)}, 5*time.Second)
		want := Time{sec: step.want}
		got := w.Advance(second(step.now))
		if b := w.Regions(second(step.now))[1]; got != want || b != (RegionWatermark{"b", want, step.idle}) || w.Due(want.Add(1)) != Never {
			t.Errorf("%s: the watermark is %v, and b is at %v", step.why, got, b)
		}
	}
}

func TestHistoryCountsIdlenessFromItsFirstBatch(t *testing.T) {
	w := NewWatermark(Timing{IdleAfter: 10 * time.Second}, []string{"a"}, second(1000))
	if first, later := w.Advance(second(100)), w.Advance(second(110)); first.Valid() || later != (Time{sec: 110}) {
		t.Errorf("got %v, then %v", first, later)
	}
}

func TestAWindowIsSealedAtItsEndPlusTheLateness(t *testing.T) {
	end, hour := Time{sec: 60}, Timing{Lateness: time.Hour}
	if !hour.Sealed(end, end.Add(time.Hour)) || hour.Sealed(end, end.Add(time.Hour-1)) ||
		!(Timing{}).Sealed(end, end) || (Timing{Lateness: Unlimited}).Sealed(end, Latest) {
		t.Error("a window seals when the watermark reaches its end plus a lateness that is set")
	}
}

func TestDamagedWatermarksAreRefused(t *testing.T) {
	data := encoded(NewWatermark(Timing{}, []string{"a"}, 1))
	for _, n := range []int{0, 5, timeSize, len(data) - 1} {
		if err := new(Watermark).UnmarshalBinary(data[:n]); err == nil {
			t.Errorf("%d of %d bytes decode", n, len(data))
		}
	}
}
