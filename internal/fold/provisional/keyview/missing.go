package keyview

import (
	"slices"

	"replicator/conflict"
	"replicator/internal/base/member"
	"replicator/internal/event"
)

// missingFrom returns the members whose late writes could still change a key.
func (p *pass) missingFrom(k *reading) []string {
	if !p.hasViews || k.Final {
		return nil
	}
	missing := p.at.Presence.Missing.Merge(p.unconfirming(&k.Register))
	if len(missing) == 0 {
		return nil
	}
	return missing.Regions()
}

// isFinal reports whether a key has settled on a terminal value.
func (p *pass) isFinal(r *conflict.Register) bool {
	current, exists := r.Current()
	if !exists || r.Siblings() != nil || !p.at.Heads.Has(current.Place.Dot) {
		return false
	}
	return slices.Contains(p.at.Rules.Streams[p.stream].Conflicts.Terminal, string(event.View(current.Event).Type()))
}

// unconfirming returns the members without which a write in force has settled. At the end of a view, that can be one that stays present.
func (p *pass) unconfirming(r *conflict.Register) (members member.Set) {
	held := p.journal.Heads()
	for _, m := range p.at.Roster.Members {
		head := held.OfMember(m)
		tenure, _ := p.at.Roster.Latest(m.Region)
		for w := range r.Writes() {
			// A member that was admitted since has begun with all that had settled.
			if tenure.From <= w.Place.Stamp && p.at.Heads.Has(w.Place.Dot) && !head.Has(w.Place.Dot) {
				members = append(members, m)
				break
			}
		}
	}
	return members
}
