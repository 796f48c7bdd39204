package conflict

import (
	"maps"
	"slices"
	"testing"

	"replicator/vclock"
)

// yieldingFields is the model of a yielding write under Fields.
func (m *model) yieldingFields(a *act) (losses []Loss) {
	var rivals []*act
	for _, old := range append(slices.Collect(maps.Values(m.owner)), m.last) {
		if old != nil && !a.knew[old] && !slices.Contains(rivals, old) {
			rivals = append(rivals, old)
		}
	}
	slices.SortFunc(rivals, func(x, y *act) int { return x.Place.Compare(y.Place) })
	if len(rivals) == 0 {
		losses, m.last = m.fields(a), a
		return losses
	}
	ownedBy := func(old *act, test func(name string) bool) []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(m.owner)), func(name string) bool { return m.owner[name] != old || !test(name) })
	}
	switch old := rivals[len(rivals)-1]; {
	case old.whole() && a.whole() && (old.kind == "del") == (a.kind == "del"):
		return nil
	case old.whole() && !a.whole():
		return []Loss{loss(old, a, ReasonYielded, slices.Sorted(maps.Keys(a.data))...)}
	case a.whole():
		return []Loss{loss(old, a, ReasonYielded, ownedBy(old, func(string) bool { return true })...)}
	}
	for _, old := range rivals {
		if names := ownedBy(old, func(name string) bool { v, set := a.data[name]; return set && v != old.data[name] }); len(names) > 0 {
			losses = append(losses, loss(old, a, ReasonYielded, names...))
		}
	}
	for name := range a.data {
		if !slices.Contains(rivals, m.owner[name]) {
			m.owner[name], m.last = a, a
		}
	}
	return losses
}

// The first site is lost after some steps, and goes on writing alone. Another publishes
// those writes again, in order, between later ones.
func TestYieldingWritesAgreeWithModel(t *testing.T) {
	met := map[string]int{}
	for seed := range uint64(2000) {
		w := newWorld(seed)
		m := model{rule: w.rule(), owner: map[string]*act{}}
		var r Register
		check := func(a *act, out Outcome) {
			r = reload(t, &r)
			if got, want := describeOutcome(out)+" | "+describeRegister(&r), describeOutcome(m.apply(a))+" | "+m.describe(); got != want {
				t.Fatalf("seed %d, %s, %s:\n got: %s\nwant: %s", seed, a.name, m.rule.Policy, got, want)
			}
		}
		write := func(n int) {
			for range n {
				if a, clock, aliasAt := w.next(); aliasAt != nil {
					r.Alias(a.ID, *aliasAt)
				} else {
					check(a, r.Apply(m.rule, a.Write, clock))
				}
			}
		}
		write(w.rng.IntN(5))
		lost := site{clock: w.sites[0].clock, knows: maps.Clone(w.sites[0].knows)}
		for n := range uint64(4) {
			write(w.rng.IntN(3) / 2)
			a, _, aliasAt := w.next() // for its content and its new place
			if aliasAt != nil {
				r.Alias(a.ID, *aliasAt)
				continue
			}
			a.first, a.knew = []vclock.Dot{{Origin: vclock.Origin{Region: "lost"}, Seq: n + 1}}, maps.Clone(lost.knows)
			lost.clock, lost.knows[a] = lost.clock.With(a.first[0]), true
			out := r.ApplyYielding(m.rule, a.Write, a.first, lost.clock)
			check(a, out)
			if i := indexOf(r.held, a.ID); i < 0 {
				met["lost"]++
			} else if r.held[i].yielded != nil {
				met["yielded some fields"]++
			} else if n > 0 {
				met["followed another"]++
			}
		}
		write(3)
	}
	if len(met) != 3 {
		t.Errorf("only these cases were met: %v", met)
	}
}
