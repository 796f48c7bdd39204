package windows_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"replicator/internal/base/wire"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/provisional/windowview"
	"replicator/internal/fold/windows"
	"replicator/internal/test/foldtest"
)

func only(s spec) map[string]spec { return map[string]spec{"w": s} }

func (m *mesh) checkValues(r *foldtest.Replica, s spec) {
	m.t.Helper()
	same(m.t, s.yaml(), each(table(m.t, r, "w"), line), each(m.model(s, r).groups, s.line))
}

func TestChangedRulesMatchTheModel(t *testing.T) {
	const seeds = 24
	met := map[string]int{}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			met["seeds"]++
			m := newMesh(t, seed)
			m.traffic(15, time.Hour)
			first, used := m.folded(), []spec{randomSpec(t, m.rng, shapes[seed%4])}
			for range 4 {
				for range pick(m.rng, 1, 1, 2) {
					refiltered := used[len(used)-1]
					refiltered.filtered = !refiltered.filtered
					used = append(used, pick(m.rng, refiltered, pick(m.rng, used...), randomSpec(t, m.rng, pick(m.rng, shapes...))))
					m.apply(only(used[len(used)-1]))
				}
				m.traffic(15, time.Hour)
				m.pass(0)
				m.checkValues(m.catchUp(first), used[len(used)-1])
			}
			s := used[len(used)-1]
			m.pass(8 * time.Hour)
			checkStream(t, m.catchUp(first), "w", met)
			m.checkExplained(first, "w", m.model(s, first))
			rejected := reported(t, first, derived.Rejected, "w")
			same(t, "the rejected events, each once", slices.Sorted(slices.Values(rejected)), slices.Compact(slices.Sorted(slices.Values(rejected))))
			m.checkValues(m.disturbed(first, func(*foldtest.Replica) {}), s)
		})
	}
	requireCases(t, met, seeds, "previous", "replaces", "revived", wire.WindowWithdrawn)
}

func TestAChangedRuleKeepsWhatWasCountedAndWhatWasLate(t *testing.T) {
	for seed, shape := range shapes[:3] {
		m := newMesh(t, seed)
		s := randomSpec(t, m.rng, shape)
		s.lateness = 20 * time.Minute
		m.apply(only(s))
		m.traffic(60, time.Hour)
		m.pass(8 * time.Hour)
		r := m.folded()
		results, emitted, late := each(table(t, r, "w"), line), len(stream(t, r, "window.w")), reported(t, r, derived.Late, "w")
		if len(late) == 0 {
			t.Fatalf("no event is late for %s", s.yaml())
		}

		s.lateness = time.Second
		m.apply(only(s))
		m.pass(time.Minute)
		m.catchUp(r)
		same(t, "the results under a shorter lateness", each(table(t, r, "w"), line), results)
		same(t, "the late events", reported(t, r, derived.Late, "w"), late)
		if now := len(stream(t, r, "window.w")); now != emitted {
			t.Errorf("%d results were revised", now-emitted)
		}

		s.lateness = 0
		m.apply(only(s))
		m.pass(time.Minute)
		m.checkValues(m.catchUp(r), s)
	}
}

func TestANewRulesLatenessAppliesToHistoryAsItWouldHaveLive(t *testing.T) {
	for seed, shape := range shapes[:3] {
		m := newMesh(t, seed)
		s := randomSpec(t, m.rng, shape)
		m.traffic(60, time.Hour)
		m.pass(time.Second)
		s.lateness = 5 * time.Minute
		m.apply(only(s))
		m.pass(8 * time.Hour)
		m.began = slices.MinFunc(m.events, func(a, b usage) int { return a.at.Compare(b.at) }).at.Stamp.Time()
		r := m.folded()
		m.checkValues(r, s)
		checkStream(t, r, "w", map[string]int{})
		late := m.model(s, r).late
		same(t, "the late events", reported(t, r, derived.Late, "w"), late)
		if len(late) == 0 {
			t.Fatalf("no event is late for %s", s.yaml())
		}
	}
}

// The history is long enough to be read in several slices, and its results to be handed over in several steps.
func TestARuleChangedWhileItReadsHistory(t *testing.T) {
	m, s := newMesh(t, 0), spec{size: time.Minute, countOnly: true}
	m.apply(only(s))
	const keys = 2500
	for i := range 9 {
		events := make([]usage, keys)
		for k := range events {
			events[k] = usage{subject: fmt.Sprint(k), time: m.began, free: i == 0 && k%100 == 0}
		}
		m.publish(i%3, events...)
	}
	m.pass(time.Hour)
	m.apply(only(spec{gap: time.Hour}))
	m.pass(50 * time.Millisecond)
	s.filtered = true
	m.apply(only(s))
	m.pass(50 * time.Millisecond)
	m.publish(1, usage{subject: "1", time: m.began})
	m.pass(50 * time.Millisecond)

	r := m.folded()
	if _, err := read(t, r, query("w")); !errors.Is(err, windowview.ErrComputing) {
		t.Fatalf("reading a rule that is being computed gives the error %v", err)
	}
	m.pass(time.Second)
	m.catchUp(r)
	crashing := foldtest.NewReplica(t, m.Members)
	for crashing.Take(m.Batches...); crashing.Step(); {
		if crashing.Fold.Progress().Rules.Version > 1 {
			crashing.Checkpoint()
			crashing.Step()
			crashing.Crash(m.rng)
		}
	}
	same(t, "the digests after restarts", crashing.Digests(), r.Digests())
	checkStream(t, crashing, "w", map[string]int{})

	want := []string{`1 {"n":"10"}`}
	for k := 0; k < keys; k += 100 {
		want = append(want, fmt.Sprint(k, ` {"n":"8"}`))
	}
	slices.Sort(want)
	same(t, "the revisions", each(stream(t, r, "window.w")[keys:], func(e emitted) string { return e.Data.Key[0] + " " + string(e.Data.Values) }), want)
}

func TestATrimmedHistoryFreezesIncompleteWindows(t *testing.T) {
	const seeds = 32
	met := map[string]int{}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			met["seeds"]++
			m := newMesh(t, seed)
			before, after := randomSpec(t, m.rng, shapes[seed%4]), randomSpec(t, m.rng, shapes[seed/4%4])
			m.retention, after.filtered = "6h", !before.filtered
			m.apply(only(before))
			m.traffic(70, 0)
			m.pass(time.Second)
			r := m.folded()
			old := table(t, r, "w")
			m.apply(only(after))
			m.pass(8 * time.Hour)
			checkStream(t, m.catchUp(r), "w", met)

			named := slices.DeleteFunc(stream(t, r, derived.Rejected), func(e emitted) bool { return e.Type != "window.not_recomputed" })
			if len(named) != 1 || named[0].Data.Rule != "w" || !named[0].Data.Before.Equal(named[0].Time.Add(after.gap-6*time.Hour)) {
				t.Fatalf("the trimmed history is reported as %+v", named)
			}
			// The reason is under the digests, so its wording may not change.
			same(t, "the reason", []string{named[0].Data.Reason}, []string{
				"windows that start before " + named[0].Data.Before.Format(time.RFC3339Nano) + " are left as they were, since some of their events may have been trimmed",
			})
			results := table(t, r, "w")
			m.checkCut(old, results, m.model(after, r), named[0].Data.Before, met)
			q := query("w")
			q.Limit = 1
			paged, err := read(t, m.disturbed(r, func(*foldtest.Replica) {}), q)
			if err != nil {
				t.Fatal(err)
			}
			same(t, "the pages after trimming", each(paged, line), each(results, line))
		})
	}
	requireCases(t, met, seeds, "frozen", "recomputed", "within a frozen window")
}

func (m *mesh) checkCut(old, results []wire.WindowResult, want *outcome, complete time.Time, met map[string]int) {
	var frozen, fresh []wire.WindowResult
	for _, w := range results {
		if w.Frozen {
			frozen = append(frozen, w)
		} else {
			fresh = append(fresh, w)
		}
	}
	kept := each(frozen, line)
	old = slices.DeleteFunc(old, func(w wire.WindowResult) bool { return !w.Start.Before(complete) && !slices.Contains(kept, line(w)) })
	same(m.t, "the frozen results", kept, each(old, line))
	computed := slices.DeleteFunc(want.groups, func(g *group) bool {
		within := slices.ContainsFunc(frozen, func(w wire.WindowResult) bool {
			return slices.Equal(w.Key, g.key) && !g.start.Before(w.Start) && !g.end.After(w.End)
		})
		if within && !g.start.Before(complete) {
			met["within a frozen window"]++
		}
		return within || g.start.Before(complete)
	})
	same(m.t, want.yaml(), each(fresh, line), each(computed, want.line))
	met["frozen"], met["recomputed"] = met["frozen"]+len(frozen), met["recomputed"]+len(fresh)
}

// hourly has one event in each of five hours, of which the first two have passed the horizon.
func hourly(t *testing.T, s spec) *mesh {
	m := newMesh(t, 0)
	m.retention = "3h"
	m.apply(only(s))
	for range 5 {
		m.publish(0, usage{subject: "a", time: m.Now})
		m.pass(time.Hour)
	}
	return m
}

func TestResultsAreKeptWhenTheirSuccessorIsIncomplete(t *testing.T) {
	for _, longer := range []spec{{unit: "day", zone: time.UTC}, {gap: 90 * time.Minute}} {
		m := hourly(t, spec{size: time.Hour})
		r := m.folded()
		want := each(table(t, r, "w"), line)
		m.apply(only(longer))
		m.pass(time.Hour)
		same(t, longer.yaml(), each(table(t, m.catchUp(r), "w"), line), want)
	}
}

func TestAnEventWithinAFrozenWindowIsLate(t *testing.T) {
	m := hourly(t, spec{size: 3 * time.Hour})
	m.apply(only(spec{size: time.Minute}))
	m.pass(time.Second)
	r := m.folded()
	want := each(table(t, r, "w"), line)
	m.publish(0, usage{id: "late", subject: "a", time: m.began.Add(150 * time.Minute)})
	same(t, "the provisional results", each(table(t, m.catchUp(r), "w"), line), want)
	m.pass(time.Second)
	same(t, "the results", each(table(t, m.catchUp(r), "w"), line), want)
	same(t, "the late events", reported(t, r, derived.Late, "w"), []string{"late"})
}

func TestResultsOutliveTheirEvents(t *testing.T) {
	s := spec{size: time.Hour}
	m := hourly(t, s)
	for range 150 { // enough to fill some segments
		m.publish(0, m.randomEvent(0), m.randomEvent(0))
	}
	m.pass(24 * time.Hour)
	r := m.folded()
	r.Checkpoint()
	r.Trim()
	r.Crash(m.rng)
	m.checkValues(m.catchUp(r), s)
	if x := explain(t, r, "w", table(t, r, "w")[0]); !x.Trimmed || x.Matches {
		t.Fatalf("a result whose events were trimmed is explained as %+v", x)
	}
	m.publish(1, usage{subject: "a", user: "u1", amount: "5", time: m.began})
	m.pass(time.Second)
	m.checkValues(m.catchUp(r), s)
}

func TestAChangeOfTimingComputesNothingAgain(t *testing.T) {
	s := spec{size: time.Hour}
	m := hourly(t, s)
	m.pass(time.Hour)
	r := m.folded()
	marks, watermark := r.Digests(), r.Fold.Watermarks()[0].Time
	s.outOfOrder = 2 * time.Hour
	m.apply(only(s))
	m.pass(time.Second)
	for r.Take(m.Batches...); r.Step(); {
		if r.Fold.Progress().IsComputing(windows.RuleName("w")) {
			t.Fatal("the rule reads history again")
		}
	}
	same(t, "the digests", r.Digests(), marks)
	if now := r.Fold.Watermarks()[0].Time; now.Before(watermark) {
		t.Fatalf("the watermark went back from %s to %s", watermark, now)
	}
	m.checkValues(r, s)
}

func TestARemovedRuleLeavesNothingBehind(t *testing.T) {
	m, s := newMesh(t, 0), spec{size: time.Hour}
	m.apply(only(s))
	m.traffic(30, 0)
	m.pass(time.Hour)
	r := m.folded()
	n := len(r.Derived("window.w"))
	m.apply(nil)
	m.traffic(30, 0)
	m.pass(time.Hour)
	if _, err := read(t, m.catchUp(r), query("w")); !errors.Is(err, windowview.ErrNoRule) || len(r.Derived("window.w")) != n {
		t.Fatalf("a removed rule gives the error %v, and has emitted %d more events", err, len(r.Derived("window.w"))-n)
	}
	m.apply(only(s))
	m.pass(time.Hour)
	m.checkValues(m.catchUp(r), s)
	m.checkValues(m.disturbed(r, func(*foldtest.Replica) {}), s)
}
