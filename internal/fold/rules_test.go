package fold_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/test/foldtest"
)

// story is a history together with a replica that follows it.
type story struct {
	*foldtest.History
	*foldtest.Replica
	t *testing.T
}

func newStory(t *testing.T, regions int, rules string) story {
	h := foldtest.NewHistory(t, regions)
	s := story{h, foldtest.NewReplica(t, h.Members), t}
	s.Rules(0, rules)
	s.pass(time.Second)
	return s
}

// pass lets time go by, and then everything settle.
func (s story) pass(d time.Duration) {
	s.Advance(d)
	s.Settle()
	s.Take(s.Batches...)
	s.Drain()
}

func (s story) restart() {
	s.Checkpoint()
	s.Trim()
	s.Crash(batchtest.Rand(1))
}

// write publishes to orders, later than all before it.
func (s story) write(r int, id, kind, key string) *batch.Batch {
	s.Advance(time.Millisecond)
	return s.Publish(r, "orders", foldtest.Event(id, kind, key, "{}"))
}

func (s story) wantKey(key, want string) {
	s.t.Helper()
	state, err := s.Keys.Key("orders", key)
	register := state.Register
	if got, _, _ := strings.Cut(describeRegister(register), " "); got != want || err != nil {
		s.t.Fatalf("key %s is %s, %v; want %s", key, got, err, want)
	}
}

func (s story) wantCompensated(want ...string) {
	s.t.Helper()
	var got []string
	for _, e := range reports(s.t, s.Replica, derived.Compensations) {
		got = append(got, e.CausationID)
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("compensated %v; want %v", got, want)
	}
}

func (s story) wantRules(version uint64, retention time.Duration, rejected int) {
	s.t.Helper()
	got := s.Fold.Progress().Rules
	if all := s.Derived(derived.Rejected); got.Version != version || got.Retention != retention || len(all) != rejected {
		s.t.Fatalf("version %d keeps %v, with the rejections %v; want version %d, %v and %d", got.Version, got.Retention, all, version, retention, rejected)
	}
}

func TestFirstOfConcurrentRulesWins(t *testing.T) {
	s := newStory(t, 3, "retention: 1h")
	won := s.Rules(2, "retention: 2h")
	s.Advance(time.Millisecond)
	lost := s.Rules(1, "retention: 3h")
	s.pass(time.Second)
	s.restart()
	s.wantRules(2, 2*time.Hour, 1)
	if e := reports(t, s.Replica, derived.Rejected)[0]; e.Type != "rules.rejected" || e.HomeRegion != "r1" || !strings.Contains(e.Data.Reason, "r2") {
		t.Errorf("the rejection is %+v", e)
	}
	s.View(func(v fold.View) error {
		if v.LostRules(won.Place(0)) != "" || v.LostRules(lost.Place(0)) == "" {
			t.Error("the wrong change is marked as lost")
		}
		return nil
	})
	s.Rules(1, "retention: 3h")
	s.pass(time.Second)
	s.wantRules(3, 3*time.Hour, 1)
}

func TestIdenticalRulesAreNoConflict(t *testing.T) {
	s := newStory(t, 3, "retention: 1h")
	s.Rules(0, "retention: 2h")
	s.Advance(time.Millisecond)
	s.Rules(1, "retention: 120m")
	s.Rules(1, "retention: 3h") // knows only its own copy of version 2
	s.pass(time.Second)
	s.wantRules(3, 3*time.Hour, 0)
}

func TestExpiryIsFixedAtTaking(t *testing.T) {
	for _, c := range []struct {
		before, after string
		taken         uint64
	}{{"10s", "1h", 2}, {"1h", "10s", 1}} {
		t.Run(fmt.Sprint(c.before, " to ", c.after), func(t *testing.T) {
			s := newStory(t, 2, "dedup_window: "+c.before)
			wantTaken := func(want uint64) {
				t.Helper()
				if got := s.Fold.Progress().Events.Position; got != want {
					t.Fatalf("%d events are taken; want %d", got, want)
				}
			}
			s.write(0, "old", "set", "k")
			s.Rules(0, "dedup_window: "+c.after)
			s.pass(time.Minute)
			s.restart()
			s.write(1, "old", "set", "k")
			s.pass(time.Second)
			wantTaken(c.taken)

			// An event that is taken after the change has the other fate.
			s.write(0, "new", "set", "k")
			s.pass(time.Minute)
			s.write(1, "new", "set", "k")
			s.pass(time.Second)
			wantTaken(3)
		})
	}
}

func TestTheDefaultDedupWindowHoldsNothingBackIfNoEventCameUnderIt(t *testing.T) {
	s := newStory(t, 2, "dedup_window: 10s")
	taken := s.write(0, "a", "set", "k")
	s.pass(time.Minute)
	s.restart()
	if expired := s.Fold.Progress().Retention().Expired; expired <= taken.Stamp {
		t.Errorf("a minute after the stamp %v, only identities below %v have expired", taken.Stamp, expired)
	}
}
