package fold_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"replicator/vclock"
)

// The model judges one stream from the beginning each time that it is asked. It
// knows the types "set", "strong", "end" (terminal), "delete" and "purge" (both).

type write struct {
	// id is that of the write, and event that of its event. They differ for a choice.
	id, event, key, kind, raw string
	data                      map[string]int
	at                        vclock.Place
	clock                     vclock.Clock
	// saw is set for a decision, and chose names the event that it keeps, if any.
	saw   []vclock.Dot
	chose string
}

func (w write) deletes() bool  { return w.kind == "delete" || w.kind == "purge" }
func (w write) terminal() bool { return w.kind == "end" || w.kind == "purge" }

// standing is a write in force.
type standing struct {
	write
	copies   []vclock.Dot
	owns     map[string]int
	followUp bool
}

func (w write) knew(s *standing) bool { return slices.ContainsFunc(s.copies, w.clock.Has) }

type modelKey struct {
	inForce   []*standing
	opened    vclock.Place
	decisions []string
}

type modelLoss struct {
	Winner, Loser, Kind, Reason string
	Fields                      []string
}

type model struct {
	policy string
	keys   map[string]*modelKey
	losses []modelLoss
}

func judge(policy string, retention time.Duration, writes []write, held vclock.Clock) *model {
	m, taken := &model{policy: policy, keys: map[string]*modelKey{}}, map[string]bool{}
	var order []*write
	for i := range writes {
		if held.Has(writes[i].at.Dot) {
			order = append(order, &writes[i])
		}
	}
	slices.SortFunc(order, func(a, b *write) int { return a.at.Compare(b.at) })
	for _, next := range order {
		w := *next
		k := m.key(w.key)
		if w.saw == nil && taken[w.id] {
			k.noteCopy(w)
			continue
		}
		taken[w.id] = true
		if k.deleted() && k.inForce[0].at.Stamp.Add(retention) < w.at.Stamp && w.clock.Has(k.inForce[0].at.Dot) {
			*k = modelKey{}
		}
		m.apply(k, &standing{write: w, copies: []vclock.Dot{w.at.Dot}, owns: maps.Clone(w.data)})
		if policy != "manual" || len(k.inForce) < 2 {
			k.opened = vclock.Place{}
		} else if !k.isOpen() {
			k.opened = w.at
		}
	}
	return m
}

func (m *model) key(name string) *modelKey {
	if m.keys[name] == nil {
		m.keys[name] = &modelKey{}
	}
	return m.keys[name]
}

func (k *modelKey) isOpen() bool  { return k.opened.Seq > 0 }
func (k *modelKey) deleted() bool { return len(k.inForce) == 1 && k.inForce[0].deletes() }

func (k *modelKey) noteCopy(w write) {
	for _, s := range k.inForce {
		if s.id == w.id {
			s.copies = append(s.copies, w.at.Dot)
		}
	}
}

func (m *model) lose(loser, winner *standing, reason string, fields ...string) {
	m.losses = append(m.losses, modelLoss{winner.event, loser.event, loser.kind, reason, fields})
}

func (m *model) apply(k *modelKey, w *standing) {
	if w.saw != nil {
		m.decide(k, w)
		return
	}
	for _, s := range k.inForce {
		if s.terminal() && (!k.isOpen() || w.knew(s)) {
			m.lose(w, s, "terminal")
			return
		}
	}
	switch {
	case m.policy == "fields":
		m.mergeFields(k, w)
	case m.policy == "manual":
		w.followUp = k.isOpen()
		for _, s := range k.inForce {
			w.followUp = w.followUp && (s.followUp || w.knew(s))
		}
		k.inForce = append(slices.DeleteFunc(k.inForce, func(s *standing) bool { return w.knew(s) && (s.followUp || !w.followUp) }), w)
	case len(k.inForce) == 0 || w.knew(k.inForce[0]):
		k.inForce = []*standing{w}
	case m.strength(k.inForce[0]) > m.strength(w):
		m.lose(w, k.inForce[0], m.policy)
	default:
		m.lose(k.inForce[0], w, m.policy)
		k.inForce[0] = w
	}
}

func (m *model) strength(s *standing) int {
	switch m.policy {
	case "type-priority":
		return map[string]int{"strong": 2, "delete": 1}[s.kind]
	case "region-priority":
		return map[string]int{"r1": 2, "r0": 1}[s.at.Origin.Region]
	}
	return 0
}

func (m *model) mergeFields(k *modelKey, w *standing) {
	for _, s := range k.inForce {
		var disputed []string
		for _, name := range []string{"a", "b", "c"} {
			old, had := s.owns[name]
			value, has := w.data[name]
			if had && w.deletes() || has && s.deletes() || had && has && old != value {
				disputed = append(disputed, name)
			}
			if has || w.deletes() {
				delete(s.owns, name)
			}
		}
		if disputed != nil && !w.knew(s) {
			m.lose(s, w, "fields", disputed...)
		}
	}
	k.inForce = append(slices.DeleteFunc(k.inForce, func(s *standing) bool { return len(s.owns) == 0 }), w)
}

func (m *model) decide(k *modelKey, w *standing) {
	ends := func(s *standing) bool {
		return s.id != w.id && slices.ContainsFunc(s.copies, func(d vclock.Dot) bool { return slices.Contains(w.saw, d) })
	}
	k.noteCopy(w.write)
	stands := slices.ContainsFunc(k.inForce, func(s *standing) bool { return s.id == w.id })
	if !stands && !slices.Contains(k.decisions[max(0, len(k.decisions)-8):], w.id) {
		k.decisions = append(k.decisions, w.id)
	} else if !slices.ContainsFunc(k.inForce, ends) {
		return
	}
	for _, s := range k.inForce {
		s.followUp = false
		if ends(s) && s.event != w.chose {
			m.lose(s, w, "resolution")
		}
	}
	k.inForce = slices.DeleteFunc(k.inForce, ends)
	if !stands {
		k.inForce = append(k.inForce, w)
	}
}

// describe returns a key in the form of describeRegister.
func (m *model) describe(name string) string {
	k := m.key(name)
	if len(k.inForce) == 0 || k.deleted() {
		return "absent"
	}
	last, value, siblings := k.inForce[len(k.inForce)-1], map[string]int{}, []string{}
	for _, s := range k.inForce {
		if m.policy == "fields" || s == last {
			maps.Copy(value, s.owns)
		}
		if k.isOpen() {
			siblings = append(siblings, s.event)
		}
	}
	return fmt.Sprintf("%s %s %v", last.event, jsonOf(value), siblings)
}

func jsonOf(data map[string]int) string {
	if data == nil {
		return "{}"
	}
	text, _ := json.Marshal(data)
	return string(text)
}
