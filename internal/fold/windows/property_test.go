package windows_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"replicator/internal/base/wire"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/provisional/windowview"
	"replicator/internal/fold/windows"
	"replicator/internal/test/foldtest"
	"replicator/windowing"
)

var shapes = []string{"tumbling", "sliding", "session", "calendar"}

func randomSpec(t *testing.T, rng *rand.Rand, shape string) spec {
	s := spec{
		filtered: rng.IntN(2) == 0, byModel: rng.IntN(3) == 0,
		outOfOrder: pick(rng, 0, 5*time.Minute, time.Hour), idle: pick(rng, time.Minute, 30*time.Minute, 3*time.Hour),
	}
	switch shape {
	case "tumbling":
		s.size = pick(rng, 35*time.Minute, time.Hour, 3*time.Hour)
	case "sliding":
		s.size, s.slide = pick(rng, 2*time.Hour, 150*time.Minute), pick(rng, time.Hour, 45*time.Minute)
	case "session":
		s.gap = pick(rng, 5*time.Minute, 20*time.Minute, time.Hour)
	default:
		var err error
		s.unit = pick(rng, "day", "day", "day", "week", "month", "year")
		s.zone, err = time.LoadLocation(pick(rng, "America/New_York", "Asia/Kathmandu", "UTC"))
		if err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func reported(t *testing.T, r *foldtest.Replica, in, name string) (ids []string) {
	for _, e := range stream(t, r, in) {
		if e.Data.Rule == name {
			ids = append(ids, e.CausationID)
		}
	}
	return ids
}

// checkSettled compares all that a rule has concluded with the model.
func (m *mesh) checkSettled(r *foldtest.Replica, name string, s spec, met map[string]int) {
	t, want, results := m.t, m.model(s, r), table(m.t, r, name)
	same(t, s.yaml(), each(results, func(w wire.WindowResult) string { return fmt.Sprint(line(w), w.State, w.Revision, w.Settled) }),
		each(want.groups, func(g *group) string {
			state := wire.WindowClosed
			if g.end.After(want.watermark) {
				state = wire.WindowOpen
			} else if s.sealed(g.end, want.watermark) {
				state = wire.WindowSealed
			}
			return fmt.Sprint(s.line(g), state, max(g.emitted, 1)-1, true)
		}))
	same(t, "the late events of "+s.yaml(), reported(t, r, derived.Late, name), want.late)
	same(t, "the rejected events of "+s.yaml(), reported(t, r, derived.Rejected, name), want.rejected)
	if got := len(r.Derived("window." + name)); got != want.emissions {
		t.Fatalf("%s has emitted %d events; want %d", s.yaml(), got, want.emissions)
	}
	met["late "+name[:4]] += len(want.late)
	met["rejected"] += len(want.rejected)
	checkStream(t, r, name, met)
	m.checkExplained(r, name, want)
}

func (m *mesh) checkExplained(r *foldtest.Replica, name string, want *outcome) {
	for i, w := range table(m.t, r, name) {
		x, events := explain(m.t, r, name, w), want.groups[i].events
		if !x.Matches || x.Trimmed || string(x.Sum) != string(w.Values) {
			m.t.Fatalf("%s: %s is explained by %d of %d events, which add up to %s", want.yaml(), line(w), x.Found, x.Counted, x.Sum)
		}
		slices.SortFunc(events, func(a, b usage) int { return a.at.Compare(b.at) })
		same(m.t, "the events behind "+line(w), each(x.Events, func(raw json.RawMessage) string {
			var e struct{ ID, OriginRegion string }
			if err := json.Unmarshal(raw, &e); err != nil {
				m.t.Fatal(err)
			}
			return e.ID + e.OriginRegion
		}), each(events, func(u usage) string { return u.id + u.at.Origin.Region }))
	}
}

// checkProvisional reads a rule with no lateness, through a random filter and in small pages.
func (m *mesh) checkProvisional(r *foldtest.Replica, name string, s spec, met map[string]int) {
	q, folded := query(name), r.Fold.Progress().Heads.Clock()
	q.Limit, q.MaxBytes = pick(m.rng, 1, 2, 7, 1000), pick(m.rng, 1000, 1<<20)
	q.Key = pick(m.rng, nil, nil, nil, []string{"a"}, []string{"é"}, []string{"a", "m"})
	near := func() windowing.Time {
		return windowing.TimeOf(pick(m.rng, m.events...).time.Truncate(5 * time.Minute))
	}
	q.Starts.Start, q.Starts.End = pick(m.rng, q.Starts.Start, q.Starts.Start, near()), pick(m.rng, q.Starts.End, q.Starts.End, near())
	got, err := read(m.t, r, q)
	if errors.Is(err, windowview.ErrComputing) && r.Step() || errors.Is(err, windowview.ErrNoRule) && r.Fold.Progress().Rules.Version == 0 {
		return
	} else if err != nil {
		m.t.Fatal(err)
	}
	var want []string
	for _, g := range m.model(s, r).groups {
		start := windowing.TimeOf(g.start)
		if len(q.Key) <= len(g.key) && slices.Equal(g.key[:len(q.Key)], q.Key) && !start.Before(q.Starts.Start) && start.Before(q.Starts.End) {
			settled := !slices.ContainsFunc(g.events, func(u usage) bool { return !folded.Has(u.at.Dot) })
			want = append(want, fmt.Sprint(s.line(g), settled))
			met[fmt.Sprint("settled=", settled)]++
		}
	}
	same(m.t, fmt.Sprintf("%s, read as %+v", s.yaml(), q), each(got, func(w wire.WindowResult) string { return fmt.Sprint(line(w), w.Settled) }), want)
}

func TestRandomHistoriesMatchTheModel(t *testing.T) {
	const seeds = 16
	met := map[string]int{}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			met["seeds"]++
			m, specs := newMesh(t, seed), map[string]spec{}
			for _, shape := range shapes {
				limited := randomSpec(t, m.rng, shape)
				limited.lateness = pick(m.rng, 5*time.Minute, time.Hour)
				specs[shape], specs[shape+"-limited"] = randomSpec(t, m.rng, shape), limited
			}
			m.apply(specs)
			m.traffic(100, time.Hour)
			m.pass(8 * time.Hour)
			first := m.folded()
			for name, s := range specs {
				m.checkSettled(first, name, s, met)
			}
			second := m.disturbed(first, func(r *foldtest.Replica) {
				name := pick(m.rng, "tumbling", "sliding", "session", "session", "calendar")
				if m.rng.IntN(3) == 0 {
					m.checkProvisional(r, name, specs[name], met)
				}
			})
			for name := range specs {
				same(t, name+" after a disturbed replay", each(table(t, second, name), line), each(table(t, first, name), line))
			}
		})
	}
	requireCases(t, met, seeds, "previous", "replaces", "rejected", "settled=true", "settled=false", "late tumb", "late slid", "late sess", "late cale")
}

func TestATieForTheLatestValueGoesBySettledOrderBeforeItSettles(t *testing.T) {
	m, s := newMesh(t, 0), spec{gap: time.Minute}
	m.apply(map[string]spec{"w": s})
	at := func(d time.Duration, user string) usage { return usage{subject: "a", user: user, time: m.Now.Add(d)} }
	m.publish(0, at(0, "first"), at(time.Hour, "other"), at(-time.Second, "earlier"), at(0, "second"))
	r := m.folded()
	same(t, "the sessions", each(table(t, r, "w"), line), each(m.model(s, r).groups, s.line))
}

func TestAWindowBeyondTheLastStampStaysOpen(t *testing.T) {
	m := newMesh(t, 0)
	m.apply(map[string]spec{"w": {size: time.Hour}})
	m.publish(0, usage{subject: "a", time: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}, usage{subject: "a", time: time.Date(9999, 12, 31, 23, 30, 0, 0, time.UTC)})
	m.pass(time.Hour)
	r := m.folded()
	same(t, windows.RuleName("w"), each(table(t, r, "w"), func(w wire.WindowResult) string { return w.State }), []string{wire.WindowOpen})
	same(t, "the rejected events", reported(t, r, derived.Rejected, "w"), []string{"e1"})
}
