package conflict

import (
	"slices"

	"replicator/vclock"
)

// ApplyYielding is Apply for a write that comes long after it was made, such as one recovered
// from the disk of a failed writer. A concurrent write in force may have been acted on since, so
// under every policy but Manual, w gives way to it. Under Fields it gives way only in the fields
// that the other owns.
//
// If w was first made under other dots, aliases lists them, oldest first. clock is what its
// first writer had seen.
func (r *Register) ApplyYielding(rule *Rule, w Write, aliases []vclock.Dot, clock vclock.Clock) Outcome {
	rule, refusal := r.check(rule, &w, nil)
	if refusal != nil {
		return Outcome{Refused: refusal}
	}
	r.learnTypes(rule)
	known := past{w.Place.Dot, clock}
	if len(aliases) > 0 {
		known.own = aliases[0]
	}
	if t := r.terminal(rule, known); t != nil {
		return Outcome{Losses: []Loss{{Winner: t.Write, Loser: w, Reason: ReasonTerminal}}}
	}
	e := entry{Write: w, deletes: rule.deletes(r.format, &w)}
	for _, d := range aliases {
		e.aliases = e.aliases.With(d)
	}
	rival := len(r.held) - 1
	for rival >= 0 && known.covers(&r.held[rival]) {
		rival--
	}
	switch {
	case rival < 0 || rule.Policy == Manual:
		return r.judge(rule, e, known)
	case rule.Policy == Fields && r.shape != open:
		return r.mergeBehind(e, known, rival)
	}
	return Outcome{Losses: []Loss{{Winner: r.held[rival].Write, Loser: w, Reason: ReasonYielded}}}
}

// mergeBehind gives e only the fields that no concurrent write owns. rival is the latest of those.
func (r *Register) mergeBehind(e entry, known past, rival int) Outcome {
	layers, own := r.layers(), r.layerOf(e)
	r.remember(layers)
	var losses []Loss
	if own.whole || layers[rival].whole {
		if names, differ := layers[rival].dispute(r.format, &own); differ {
			losses = append(losses, Loss{Winner: layers[rival].Write, Loser: e.Write, Reason: ReasonYielded, Fields: names})
		}
		return Outcome{Losses: losses}
	}
	for _, l := range layers {
		if known.covers(&l.entry) {
			continue
		}
		if names, differ := l.dispute(r.format, &own); differ {
			losses = append(losses, Loss{Winner: l.Write, Loser: e.Write, Reason: ReasonYielded, Fields: names})
		}
		// A field on which they agree stays with its owner too, or the next yielding write could change it.
		for _, f := range l.owned {
			if find(own.owned, f.name) != nil {
				e.yielded = append(e.yielded, f.name)
			}
		}
	}
	if len(e.yielded) == len(own.owned) {
		return Outcome{Losses: losses}
	}
	slices.Sort(e.yielded)
	out := r.merge(e, known)
	if out.Refused == nil {
		out.Losses = losses
	}
	return out
}
