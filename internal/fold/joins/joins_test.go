package joins_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/internal/fold"
)

const quick = "within: 10m, out_of_order: 1m, idle_after: 1m"

func TestMatchedEventIsNeverUnmatchedAfterARestart(t *testing.T) {
	s := newStory(t, clicks(quick))
	s.publish(0, s.event("l1", "a", 0), s.event("l2", "b", 0))
	s.restart()
	s.publish(1, s.event("r1", "a", time.Second))
	s.restart()
	s.pass(time.Hour)
	all := s.expect("join.j", "l1+r1", "l2+")
	if all[0].Homeregion != "r1" || all[1].Homeregion != "r0" || all[0].Subject != "a" || all[0].Data.Left.Originregion != "r0" {
		t.Errorf("got %+v and %+v", all[0].Data, all[1].Data)
	}
}

func TestBothEndsOfTheIntervalMatch(t *testing.T) {
	s := newStory(t, clicks(quick))
	s.publish(0, s.event("l1", "a", 0))
	s.publish(1, s.event("rEarly", "a", -time.Millisecond), s.event("rAtOnce", "a", 0),
		s.event("rWithin", "a", 10*time.Minute), s.event("rAfter", "a", 10*time.Minute+time.Millisecond))
	s.pass(time.Hour)
	s.expect("join.j", "l1+rAtOnce", "l1+rWithin", "+rEarly", "+rAfter")
}

func TestUnmatchedOnlyOnceTheWatermarkHasPassed(t *testing.T) {
	s := newStory(t, clicks(quick))
	s.publish(0, s.event("l2", "b", 0), s.event("l1", "a", 0), s.event("l3", "", -time.Second), eventAt("l4", "l", s.began.Add(-2*time.Second), "{}"))
	s.publish(0, s.event("r3", "", 0))
	reached := s.began.Add(11 * time.Minute)
	s.pass(reached.Sub(s.Now))
	s.expect("join.j", "+r3", "l4+", "l3+")
	s.pass(time.Hour)
	if all := s.expect("join.j", "+r3", "l4+", "l3+", "l1+", "l2+"); !all[4].Time.Equal(reached.Add(1)) {
		t.Errorf("it was due at %s", all[4].Time)
	}
}

func TestAnEventOnBothSidesDoesNotMatchItself(t *testing.T) {
	s := newStory(t, "joins: {j: {left: {stream: s, key: [data.k]}, right: {stream: s, key: [data.k]}, "+quick+"}}")
	s.publish(0, s.event("a", "k", 0), s.event("b", "k", time.Second))
	s.pass(time.Hour)
	s.expect("join.j", "a+b", "+a", "b+")
}

func TestALatePartnerMatchesUntilTheLatenessHasPassed(t *testing.T) {
	s := newStory(t, clicks(quick+", lateness: 1h"))
	s.publish(0, s.event("l1", "a", 0), s.event("l2", "b", 0))
	s.pass(30 * time.Minute)
	s.restart()
	s.publish(1, s.event("r1", "a", time.Minute), s.event("r2", "a", 2*time.Minute))
	all := s.expect("join.j", "l1+", "l2+", "l1+r1", "l1+r2")
	if !slices.Equal(all[2].Data.Replaces, []string{all[0].ID}) || all[3].Data.Replaces != nil {
		t.Errorf("the matches replace %q and %q, want only the first to replace %s", all[2].Data.Replaces, all[3].Data.Replaces, all[0].ID)
	}
	// l2 is gone. r3 is too late to keep, and r4 would have matched it.
	s.pass(45 * time.Minute)
	s.publish(1, s.event("r3", "b", 0), s.event("r4", "b", 9*time.Minute))
	s.pass(time.Hour)
	s.expect("join.j", "l1+", "l2+", "l1+r1", "l1+r2")
	s.expect("sys.late", "r3", "r4")
}

func TestWithoutLatenessTheHorizonDecidesAndNotTheCheckpoint(t *testing.T) {
	for _, checkpoint := range []bool{false, true} {
		s := newStory(t, "retention: 2h\ndedup_window: 1h\n"+clicks(quick))
		s.publish(0, s.event("l1", "a", 0))
		s.pass(119 * time.Minute)
		s.publish(1, s.event("r1", "a", time.Minute))
		s.pass(2 * time.Minute)
		if checkpoint {
			s.restart()
		}
		s.publish(1, s.event("r2", "a", time.Minute))
		s.expect("join.j", "l1+", "l1+r1", "+r2")
	}
}

func TestNoStateIsLeftOnceEventsExpire(t *testing.T) {
	for _, lateness := range []string{"", ", lateness: 0s", ", lateness: 1h"} {
		s := newStory(t, "retention: 2h\ndedup_window: 1h\n"+clicks(quick+lateness))
		s.publish(0, s.event("l1", "a", 0), s.event("l2", "b", 0), s.event("l3", "", 0), s.event("r1", "a", 0), s.event("r2", "c", 0))
		s.restart()
		if keysOf(s.replica) < 10 {
			t.Fatalf("%q: only %d keys are stored", lateness, keysOf(s.replica))
		}
		s.pass(3 * time.Hour)
		s.expect("join.j", "l1+r1", "+r2", "l3+", "l2+")
		s.restart()
		if keysOf(s.replica) != 1 {
			t.Errorf("%q: %d keys are left, want only the rule's own", lateness, keysOf(s.replica))
		}
		s.apply("{}")
		if keysOf(s.replica) != 0 {
			t.Errorf("%q: %d keys outlive the rule", lateness, keysOf(s.replica))
		}
	}
}

func TestAChangedRuleRepeatsNothing(t *testing.T) {
	s := newStory(t, clicks(quick))
	s.publish(0, s.event("l1", "a", 0), s.event("r1", "a", time.Second), s.event("l2", "b", 0), s.event("l3", "c", 0))
	s.pass(15 * time.Minute)
	s.publish(1, s.event("r2", "b", 15*time.Minute))
	s.pass(time.Hour)
	s.expect("join.j", "l1+r1", "l2+", "l3+", "+r2")
	s.apply(clicks("within: 20m"))
	all := s.expect("join.j", "l1+r1", "l2+", "l3+", "+r2", "l2+r2")
	if want := []string{all[1].ID, all[3].ID}; !slices.Equal(all[4].Data.Replaces, want) {
		t.Errorf("the new match replaces %q, want %q", all[4].Data.Replaces, want)
	}
	s.apply(clicks(quick))
	s.pass(time.Hour)
	s.expect("join.j", "l1+r1", "l2+", "l3+", "+r2", "l2+r2")
}

func TestAChangedRuleDoesNotMakeItsHistoryLate(t *testing.T) {
	for _, changed := range []string{"within: 10m, idle_after: 1s, lateness: 1m", "within: 10m, idle_after: 1s, lateness: 0s"} {
		s := newStory(t, clicks("within: 10m, idle_after: 1h"))
		s.publish(0, s.event("l1", "a", -48*time.Hour), s.event("r2", "b", -48*time.Hour))
		s.pass(time.Minute)
		s.publish(1, s.event("r1", "a", -48*time.Hour), s.event("l2", "b", -48*time.Hour), s.event("l3", "c", -48*time.Hour))
		s.expect("join.j", "l1+r1", "l2+r2")
		s.apply(clicks(changed))
		s.restart()
		s.pass(2 * time.Hour)
		s.expect("join.j", "l1+r1", "l2+r2", "l3+")
		s.expect("sys.late")
		s.publish(0, s.event("r3", "c", -48*time.Hour))
		s.expect("sys.late", "r3")
	}
}

func TestAChangedRuleRemembersPartnersPastRetention(t *testing.T) {
	const short = "retention: 1h\ndedup_window: 1h\n"
	s := newStory(t, short+clicks(quick))
	s.publish(0, s.event("l1", "a", 0))
	s.pass(5 * time.Minute)
	s.publish(0, s.event("r1", "a", 5*time.Minute))
	s.pass(57 * time.Minute)
	s.restart()
	s.apply(short + clicks("within: 20m"))
	s.pass(time.Minute)
	s.expect("join.j", "l1+r1")
	if all := outputs(t, s.replica, "sys.rejected"); len(all) != 1 || all[0].Type != "join.not_recomputed" {
		t.Errorf("sys.rejected holds %q", s.replica.Derived("sys.rejected"))
	}
}

func TestASelectorErrorStopsNothing(t *testing.T) {
	s := newStory(t, "joins: {j: {left: {stream: s, types: [l], where: 'data.n > 1', key: [data.k]}, right: {stream: s, types: [r], key: [data.k]}, "+quick+"}}")
	s.publish(0, eventAt("l1", "l", s.began, `{"k":"a","n":"many"}`), eventAt("l2", "l", s.began, `{"k":"a","n":2}`), s.event("r1", "a", 0))
	s.expect("join.j", "l2+r1")
	s.expect("sys.rejected", "l1")
}

func TestReachingTheLimitOnMatchesIsReported(t *testing.T) {
	s := newStory(t, clicks(quick))
	var lefts []string
	for i := range 10_001 {
		lefts = append(lefts, s.event(fmt.Sprint("l", i), "hot", 0))
	}
	s.publish(0, lefts...)
	s.publish(1, s.event("r1", "hot", 0))
	if all := s.expect("sys.rejected", "r1"); !strings.Contains(all[0].Data.Reason, "first 10000 partners") {
		t.Errorf("the reason is %q", all[0].Data.Reason)
	}
	if all := outputs(t, s.replica, "join.j"); len(all) != 10_000 || all[9999].String() != "l9999+r1" {
		t.Errorf("got %d matches", len(all))
	}
}

func TestALargeOutputIsSpreadOverStepsAndSurvivesRestarts(t *testing.T) {
	s := newStory(t, clicks(quick))
	s.publish(0, eventAt("l1", "l", s.began, fmt.Sprintf(`{"k":"a","pad":%q}`, strings.Repeat("x", 2<<10))))
	var rights, want []string
	for i := range 3000 {
		rights, want = append(rights, s.event(fmt.Sprint("r", i), "a", 0)), append(want, fmt.Sprint("l1+r", i))
	}
	s.Publish(1, "s", rights...)
	s.Settle()
	s.replica.Take(s.Batches...)
	var length uint64
	for length == 0 && s.replica.Step() {
		s.replica.View(func(v fold.View) error {
			_, length = v.Derived.Extent("join.j")
			return nil
		})
	}
	if length == 0 || length > 1000 {
		t.Fatalf("the first step emitted %d matches", length)
	}
	s.restart()
	s.expect("join.j", want...)
}
