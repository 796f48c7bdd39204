package conflict

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"replicator/vclock"
)

// act is a write as the model sees it: with the set of all writes that its
// region knew, in place of a clock.
type act struct {
	Write
	name, kind string
	data       map[string]int // nil for data that is not an object
	knew       map[*act]bool
	followUp   bool
	// first is where a yielding write was accepted.
	first []vclock.Dot
}

func (a *act) whole() bool { return a.kind == "del" || a.data == nil }

func (a *act) json() string {
	text, _ := json.Marshal(a.data)
	return string(text)
}

// site is a region, which knows a causally closed set of writes.
type site struct {
	clock vclock.Clock
	knows map[*act]bool
}

type world struct {
	rng   *rand.Rand
	sites []site
	acts  []*act
}

func newWorld(seed uint64) *world {
	w := &world{rng: rand.New(rand.NewPCG(seed, 0))}
	for range 3 + w.rng.IntN(3) {
		w.sites = append(w.sites, site{knows: map[*act]bool{}})
	}
	return w
}

func (w *world) rule() *Rule {
	rule := &Rule{DeleteOn: []string{"del"}, Order: []string{"x", "y", "b", "a"}}
	rule.Policy = []Policy{LastWriterWins, TypePriority, RegionPriority, Fields, Manual}[w.rng.IntN(5)]
	if w.rng.IntN(4) == 0 {
		rule.Terminal = []string{"end"}
	}
	return rule
}

// next lets regions hear from each other, then makes a write or an alias of an earlier one.
func (w *world) next() (a *act, clock vclock.Clock, aliasAt *vclock.Dot) {
	for range w.rng.IntN(4) {
		to, from := &w.sites[w.rng.IntN(len(w.sites))], w.sites[w.rng.IntN(len(w.sites))]
		to.clock = to.clock.Merge(from.clock)
		maps.Copy(to.knows, from.knows)
	}
	i := w.rng.IntN(len(w.sites))
	s := &w.sites[i]
	dot := vclock.Dot{Origin: vclock.Origin{Region: "abcde"[i : i+1]}}
	dot.Seq = s.clock.Get(dot.Origin) + 1
	s.clock = s.clock.With(dot)
	if n := len(w.acts); n > 0 && w.rng.IntN(6) == 0 {
		a = w.acts[max(0, n-1-w.rng.IntN(3))]
		s.knows[a] = true
		return a, nil, &dot
	}
	a = &act{knew: maps.Clone(s.knows), kind: []string{"x", "x", "y", "y", "z", "z", "del", "end"}[w.rng.IntN(8)]}
	if w.rng.IntN(8) > 0 {
		a.data = map[string]int{}
		for range w.rng.IntN(4) {
			a.data[string(rune('p'+w.rng.IntN(4)))] = w.rng.IntN(2)
		}
	}
	a.Place = vclock.Place{Stamp: vclock.Stamp(len(w.acts) + 1), Dot: dot}
	a.name = nameOf(a.Place)
	a.ID, a.Event = idOf(a.name), eventOf(a.name, a.kind, a.json())
	s.knows[a], w.acts = true, append(w.acts, a)
	return a, s.clock, nil
}

// model is one key under one rule.
type model struct {
	rule     *Rule
	last     *act
	owner    map[string]*act
	siblings []*act
	opener   *act
}

func loss(winner, loser *act, reason string, fields ...string) Loss {
	return Loss{Winner: winner.Write, Loser: loser.Write, Reason: reason, Fields: fields}
}

func (m *model) apply(a *act) (out Outcome) {
	for _, h := range append(slices.Clone(m.siblings), m.last) {
		barred := h != nil && slices.Contains(m.rule.Terminal, h.kind)
		if barred && (m.opener == nil || a.knew[h]) {
			return Outcome{Losses: []Loss{loss(h, a, "terminal")}}
		}
	}
	switch old := m.last; {
	case a.first != nil && m.rule.Policy == Fields:
		return Outcome{Losses: m.yieldingFields(a)}
	case a.first != nil && m.rule.Policy != Manual && old != nil && !a.knew[old]:
		return Outcome{Losses: []Loss{loss(old, a, ReasonYielded)}}
	case m.rule.Policy == Manual:
		out.Open = m.manual(a)
	case m.rule.Policy == Fields:
		out.Losses = m.fields(a)
	case old != nil && !a.knew[old] && m.strength(old) > m.strength(a):
		return Outcome{Losses: []Loss{loss(old, a, string(m.rule.Policy))}}
	case old != nil && !a.knew[old]:
		out.Losses = []Loss{loss(a, old, string(m.rule.Policy))}
	}
	m.last = a
	return out
}

func (m *model) strength(a *act) int {
	return map[Policy]int{
		TypePriority:   map[string]int{"x": 2, "y": 1}[a.kind],
		RegionPriority: map[string]int{"b": 2, "a": 1}[a.Place.Origin.Region],
	}[m.rule.Policy]
}

func (m *model) manual(a *act) bool {
	a.followUp = m.opener != nil
	for _, s := range m.siblings {
		a.followUp = a.followUp && (s.followUp || a.knew[s])
	}
	m.siblings = append(slices.DeleteFunc(m.siblings, func(s *act) bool { return a.knew[s] && (s.followUp || !a.followUp) }), a)
	if len(m.siblings) > 1 && m.opener == nil {
		m.opener = a
	}
	return m.opener != nil
}

func (m *model) fields(a *act) (losses []Loss) {
	lost := map[*act][]string{}
	if old := m.last; old != nil && !a.knew[old] {
		agree := old.whole() && a.whole() && (old.kind == "del") == (a.kind == "del")
		if old.whole() && !a.whole() {
			lost[old] = slices.Sorted(maps.Keys(a.data))
		} else if a.whole() && !agree {
			lost[old] = nil
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.owner)) {
		old := m.owner[name]
		if v, set := a.data[name]; !a.knew[old] && (a.whole() || set && v != old.data[name]) {
			lost[old] = append(lost[old], name)
		}
	}
	if a.whole() {
		clear(m.owner)
	} else {
		for name := range a.data {
			m.owner[name] = a
		}
	}
	for _, old := range slices.SortedFunc(maps.Keys(lost), func(x, y *act) int { return x.Place.Compare(y.Place) }) {
		losses = append(losses, loss(a, old, "fields", lost[old]...))
	}
	return losses
}

func (m *model) describe() string {
	switch {
	case m.opener != nil:
		text := fmt.Sprintf("%s %s opened by %s:", m.last.name, m.last.json(), m.opener.name)
		for _, s := range m.siblings {
			text += " " + s.name
		}
		return text
	case m.last.kind == "del":
		return "deleted by " + m.last.name
	case m.rule.Policy == Fields && !m.last.whole():
		all := act{data: map[string]int{}}
		for name, a := range m.owner {
			all.data[name] = a.data[name]
		}
		return m.last.name + " " + all.json()
	}
	return m.last.name + " " + m.last.json()
}

func TestRegisterAgreesWithModel(t *testing.T) {
	for seed := range uint64(2000) {
		w := newWorld(seed)
		m := model{rule: w.rule(), owner: map[string]*act{}}
		var r Register
		for step := range 25 {
			a, clock, aliasAt := w.next()
			if aliasAt != nil {
				r.Alias(a.ID, *aliasAt)
				continue
			}
			got := describeOutcome(r.Apply(m.rule, a.Write, clock))
			r = reload(t, &r)
			got += " | " + describeRegister(&r)
			if want := describeOutcome(m.apply(a)) + " | " + m.describe(); got != want {
				t.Fatalf("seed %d, step %d, %s:\n got: %s\nwant: %s", seed, step, m.rule.Policy, got, want)
			}
		}
	}
}

// Rules change at random here, and people decide on siblings that they saw earlier.
func TestNoWriteVanishesOrReturns(t *testing.T) {
	for seed := range uint64(1500) {
		w := newWorld(seed)
		rule := w.rule()
		var r Register
		var shown []Write
		held := map[*act]bool{}
		for step := range 30 {
			if w.rng.IntN(4) == 0 {
				rule = w.rule()
			}
			if s := r.Siblings(); s != nil && w.rng.IntN(2) == 0 {
				shown = s
			}
			a, clock, aliasAt := w.next()
			if aliasAt != nil {
				r.Alias(a.ID, *aliasAt)
				continue
			}
			var d Decision
			var out Outcome
			wasOpen := r.Siblings() != nil
			if shown != nil && w.rng.IntN(4) == 0 {
				for _, s := range shown {
					d.Seen = append(d.Seen, s.Place.Dot)
				}
				out = r.Resolve(rule, a.Write, d)
			} else {
				out = r.Apply(rule, a.Write, clock)
			}
			r = reload(t, &r)
			check := func(ok bool, what string, name string) {
				if !ok {
					t.Fatalf("seed %d, step %d, %s: %s %s", seed, step, rule.Policy, name, what)
				}
			}
			check(out.Closed == (wasOpen && r.Siblings() == nil), "misreports the end of a conflict", a.name)
			lost := map[string]bool{}
			for _, l := range out.Losses {
				name := nameOf(l.Loser.Place)
				check(l.Loser.ID == a.ID || held[w.acts[l.Loser.Place.Stamp-1]], "lost after it had left", name)
				check(l.Reason == "fields" || indexOf(r.held, l.Loser.ID) < 0, "lost and stayed", name)
				lost[name] = true
			}
			held[a] = true
			for _, h := range w.acts {
				stays := indexOf(r.held, h.ID) >= 0
				check(held[h] || !stays, "returned", h.name)
				if !held[h] || stays {
					continue
				}
				delete(held, h)
				if d.Seen != nil {
					check(lost[h.name] && slices.Contains(d.Seen, h.Place.Dot), "was superseded unseen or unrecorded", h.name)
					continue
				}
				// The model above checks when Fields may drop a write that agrees with another.
				check(lost[h.name] || a.knew[h] || rule.Policy == Fields, "vanished", h.name)
			}
		}
	}
}
