package fold_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"replicator/internal/base/member"
	"replicator/internal/fold/derived"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/mesh/membership"
	"replicator/internal/mesh/sources"
	"replicator/internal/test/foldtest"
	"replicator/vclock"
)

func leasedRules(size, idle string) string {
	timing := "out_of_order: 1s, lateness: 1s, idle_after: " + idle
	return fmt.Sprintf(`
windows:
  w: {stream: s, tumbling: %s, %s, aggregates: {n: count}}
  other: {stream: t, tumbling: 1m, %[2]s, aggregates: {n: count}}
joins:
  j: {left: {stream: t, key: [subject]}, right: {stream: s, key: [id]}, within: 1s, %[2]s}`, size, timing)
}

func dated(id string, at time.Time) string {
	return strings.Replace(foldtest.Event(id, "t", "k", "1"), "{", `{"time":"`+at.Format(time.RFC3339Nano)+`",`, 1)
}

// held returns a story in which r1 read its source of s for the last time an hour ago,
// just before r0 published to s and to t.
func held(t *testing.T) (s story, then time.Time) {
	s = newStory(t, 3, leasedRules("1m", "1s"))
	then = s.Now
	s.Control(1, sources.Topic, sources.Frontier{"s": vclock.StampOf(then)}.Encode())
	s.Publish(0, "s", dated("first", then))
	s.Publish(0, "t", dated("left", then))
	s.pass(time.Hour)
	s.wantEmitted(0, 0)
	return s, then
}

func (s story) wantEmitted(windows, unmatched int) {
	s.t.Helper()
	if w, j, other := s.Derived("window.w"), s.Derived("join.j"), s.Derived("window.other"); len(w) != windows || len(j) != unmatched || len(other) != 1 {
		s.t.Fatalf("the rules have emitted %v, %v and %v; want %d, %d and 1", w, j, other, windows, unmatched)
	}
}

func TestASourceThatIsDownHoldsItsRules(t *testing.T) {
	s, then := held(t)
	for _, w := range s.Fold.Watermarks() {
		if m := w.Members; !m[0].Idle || m[1].Idle != (w.Rule == "windows.other") || w.Time.Before(m[1].Time) {
			t.Errorf("the watermark is %+v", w)
		}
	}
	for _, change := range []func(){
		s.restart,
		func() { s.Rules(0, leasedRules("1m", "2s")) },
		func() { s.Rules(0, leasedRules("2m", "2s")) },
	} {
		change()
		s.pass(time.Minute)
		s.wantEmitted(0, 0)
	}
	s.Publish(1, "s", dated("backlog", then.Add(time.Second)))
	s.pass(time.Minute)
	renewal := s.Control(1, sources.Topic, sources.Frontier{"s": vclock.StampOf(s.Now)}.Encode())
	s.pass(time.Second)
	wantEach(t, "the results", fieldOfEach(s.Derived("window.w"), "[data.values.n,time]"), fmt.Sprintf(`["2",%q]`, renewal.Stamp))
	wantEach(t, "the late", s.Derived(derived.Late))
	s.wantEmitted(1, 3)
}

func TestALeaseEndsWithItsSourcesOrItsMember(t *testing.T) {
	s, _ := held(t)
	s.Control(1, sources.Topic, sources.Frontier{}.Encode())
	s.pass(time.Second)
	s.wantEmitted(1, 2)

	s, _ = held(t)
	fence := membership.Fence{Lost: member.Set{s.Fold.Progress().Roster.Members[1]}, Heir: "r0"}
	s.Control(0, membership.Topic, membership.Record{Fence: &fence}.Encode())
	s.Control(2, membership.Topic, membership.Record{Fence: &fence}.Encode())
	s.pass(time.Second)
	s.restart()
	s.wantEmitted(1, 2)
	if len(s.Fold.Progress().Sources) > 0 {
		t.Errorf("the leases are %v", s.Fold.Progress().Sources)
	}
}

func TestTheLastLeaseIsKnownBeforeItSettlesAndAfterItIsTrimmed(t *testing.T) {
	s, then := held(t)
	want := func(lease sources.Frontier) {
		t.Helper()
		if got, err := s.Fold.Frontier(s.Fold.Progress().Roster.Members[1]); err != nil || !maps.Equal(got, lease) {
			t.Fatalf("the lease is %v, %v; want %v", got, err, lease)
		}
	}
	s.pass(1000 * time.Hour)
	s.restart()
	want(sources.Frontier{"s": vclock.StampOf(then)})
	ahead := s.Control(1, sources.Topic, sources.Frontier{"t": vclock.StampOf(s.Now.Add(time.Hour))}.Encode())
	s.Take(s.Batches...)
	want(sources.Frontier{"t": ahead.Stamp})
}

func TestFrontiersFoldAlikeEverywhere(t *testing.T) {
	foldtest.CollectRarely(t)
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			rng, h := batchtest.Rand(seed), foldtest.NewHistory(t, 3)
			h.Rules(0, leasedRules("1m", "1s"))
			for i := range 200 {
				h.Advance(time.Duration(rng.IntN(20)) * time.Second)
				r, stream, past := rng.IntN(3), []string{"s", "t"}[rng.IntN(2)], h.Now.Add(-time.Duration(rng.IntN(90))*time.Second)
				h.Deliver(rng.IntN(3), r)
				switch n := rng.IntN(20); {
				case n == 0:
					h.Rules(0, leasedRules(fmt.Sprint(1+rng.IntN(2), "m"), fmt.Sprint(1+rng.IntN(30), "s")))
				case n < 6:
					lease := []sources.Frontier{{}, {stream: 0}, {stream: vclock.StampOf(past)}, {stream: vclock.StampOf(h.Now)}}[rng.IntN(4)]
					h.Control(r, sources.Topic, lease.Encode())
				case n < 10:
					h.Tick(r)
				default:
					h.Publish(r, stream, dated(fmt.Sprint(i), past))
				}
			}
			h.Settle()
			first, second := foldtest.NewReplica(t, h.Members), foldtest.NewReplica(t, h.Members)
			first.Take(h.Batches...)
			first.Drain()
			second.Replay(rng, h.Reticked(rng).Delivery(rng), func() {})
			sameDerived(t, second, first)
			if len(first.Derived("window.w")) == 0 || len(first.Derived("join.j")) == 0 {
				t.Error("the history closes no window, or reports no event")
			}
		})
	}
}
