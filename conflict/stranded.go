package conflict

import (
	"slices"

	"replicator/vclock"
)

// ReasonStranded is the reason for the Loss of a stranded write to a concurrent one.
const ReasonStranded = "stranded"

// ApplyStranded is Apply for a write that a lost region accepted and never shipped, and
// that has been published again. copies holds the dots that it had before, oldest first, and
// clock is that of its first batch.
//
// A concurrent write in force may have been acted on since, so under every automatic policy
// the stranded write gives way to it: under Fields, in the fields that it owns.
func (r *Register) ApplyStranded(rule *Rule, w Write, copies []vclock.Dot, clock vclock.Clock) Outcome {
	known := past{copies[0], clock}
	if t := r.terminal(rule, known); t != nil {
		return Outcome{Losses: []Loss{{Winner: t.Write, Loser: w, Reason: ReasonTerminal}}}
	}
	e := entry{Write: w, deletes: rule.deletes(&w)}
	for _, d := range copies {
		e.twins = e.twins.With(d)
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
	return Outcome{Losses: []Loss{{Winner: r.held[rival].Write, Loser: w, Reason: ReasonStranded}}}
}

// mergeBehind gives e only the fields that no concurrent write owns. rival is the latest of those.
func (r *Register) mergeBehind(e entry, known past, rival int) Outcome {
	layers, own := layersOf(r.held), layerOf(e)
	var losses []Loss
	if own.whole || layers[rival].whole {
		if names, differ := layers[rival].dispute(&own); differ {
			losses = append(losses, Loss{Winner: layers[rival].Write, Loser: e.Write, Reason: ReasonStranded, Fields: names})
		}
		return Outcome{Losses: losses}
	}
	for _, l := range layers {
		if known.covers(&l.entry) {
			continue
		}
		if names, differ := l.dispute(&own); differ {
			losses = append(losses, Loss{Winner: l.Write, Loser: e.Write, Reason: ReasonStranded, Fields: names})
		}
		// A field on which they agree stays with its owner too, or the next stranded write could change it.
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
	if out.Refused == "" {
		out.Losses = losses
	}
	return out
}
