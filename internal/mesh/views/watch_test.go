package views_test

import (
	"slices"
	"testing"
	"time"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/views"
	"replicator/vclock"
)

const (
	step         = 100 * time.Millisecond
	suspendAfter = 2 * time.Second
)

func named(letters string) (set member.Set) {
	for _, letter := range letters {
		set = append(set, member.Member{Region: string(letter)})
	}
	return set
}

// watched is region a, which writes a lease at each step, and takes each view that its watch wants.
type watched struct {
	*views.Watch
	members views.Members
	view    views.View
	now     time.Duration
	// confirmed is the last lease that each member has confirmed.
	confirmed map[member.Member]uint64
	leases    uint64
	changes   int
}

func newWatched(members string) *watched {
	w := &watched{Watch: views.NewWatch(vclock.Origin{Region: "a"}), members: views.Members{All: named(members)}, confirmed: map[member.Member]uint64{}}
	w.pass(time.Second, members)
	return w
}

// pass lets time go by, in which only some members confirm.
func (w *watched) pass(d time.Duration, confirming string) {
	self := vclock.Origin{Region: "a"}
	for end := w.now + d; w.now < end; w.now += step {
		for _, m := range named(confirming) {
			w.confirmed[m] = w.leases
		}
		w.leases++
		held := batch.Heads{{Dot: vclock.Dot{Origin: self, Seq: w.leases}, Work: w.leases}}
		for _, m := range w.members.All[1:] {
			held = append(held, batch.Head{Dot: vclock.Dot{Origin: m.Origin(0), Seq: 1}, Deps: []batch.Dep{{Dot: vclock.Dot{Origin: self, Seq: w.confirmed[m]}}}})
		}
		w.Observe(w.now, suspendAfter, held, w.view, w.members.All)
		wanted, possible := w.Wanted(w.view.Away, w.view.Held, w.members)
		_, quorum := w.members.Quorum()
		if possible && len(w.Responsive(w.members.All)) >= quorum && !slices.Equal(wanted, w.view.Away) {
			w.view.Away = wanted
			w.changes++
		}
	}
}

func (w *watched) wantAway(t *testing.T, letters string) {
	t.Helper()
	if !slices.Equal(w.view.Away, named(letters)) {
		t.Fatalf("at %s the away members are %v, want %q", w.now, w.view.Away, letters)
	}
}

func TestASilentMemberIsSuspendedAfterItsTimeAndReadmittedSoon(t *testing.T) {
	w := newWatched("abc")
	w.pass(suspendAfter-step, "ab")
	w.wantAway(t, "")
	w.pass(2*step, "ab")
	w.wantAway(t, "c")
	w.pass(10*time.Minute, "ab")
	w.pass(step, "abc")
	w.wantAway(t, "c")
	w.pass(2*time.Second, "abc")
	w.wantAway(t, "")
}

func TestARegionThatIsCutOffSuspendsNobody(t *testing.T) {
	w := newWatched("abc")
	w.pass(3*step, "ab")
	w.pass(time.Minute, "a")
	if w.changes != 0 {
		t.Fatalf("it changed the view %d times", w.changes)
	}
}

func TestNeitherOfTwoIsSuspended(t *testing.T) {
	w := newWatched("ab")
	w.pass(time.Minute, "a")
	w.wantAway(t, "")
}

func TestAFlappingLinkCausesFewChanges(t *testing.T) {
	for _, up := range []time.Duration{time.Second, 5 * time.Second, time.Minute} {
		w := newWatched("abc")
		for w.now < time.Hour {
			w.pass(5*time.Second, "ab")
			w.pass(up, "abc")
		}
		// The probation outgrows the link's good spells after 7 doublings at the most.
		if w.changes > 2*7+1 {
			t.Errorf("a link that is up for %s at a time caused %d changes in an hour", up, w.changes)
		}
		w.pass(5*time.Minute, "abc")
		w.wantAway(t, "")
	}
}

func TestAMemberOnProbationStandsInForOneThatFails(t *testing.T) {
	w := newWatched("abc")
	for range 10 {
		w.pass(5*time.Second, "ab")
		w.pass(20*time.Second, "abc")
	}
	w.wantAway(t, "c")
	w.pass(suspendAfter+step, "ac")
	w.wantAway(t, "b")
}

func TestAHeldMemberStaysAwayThoughItAnswers(t *testing.T) {
	w := newWatched("abc")
	w.view.Held = named("c")
	w.pass(10*time.Minute, "abc")
	w.wantAway(t, "c")
	w.view.Held = nil
	w.pass(step, "abc")
	w.wantAway(t, "")
}
