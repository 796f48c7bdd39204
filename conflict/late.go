package conflict

import (
	"slices"

	"replicator/vclock"
)

// ApplyLate is Apply for a write that may come after concurrent ones which were made later, as when
// the replicas have gone on without its writer. It is judged as of when it was made: it does not win for
// coming last, and if it is terminal, it beats the later writes that it would have barred.
// A terminal write that is in force always stays.
//
// made is the stamp at which it was first made, and clock what its first writer had seen. If that
// was under other dots, aliases lists them, oldest first.
func (r *Register) ApplyLate(rule *Rule, w Write, made vclock.Stamp, aliases []vclock.Dot, clock vclock.Clock) Outcome {
	rule, refusal := r.check(rule, &w, nil, anyOrder)
	if refusal != nil {
		return Outcome{Refused: refusal}
	}
	e, known := r.entryOf(rule, w, aliases, clock)
	if first := (vclock.Place{Stamp: made, Dot: known.own}); first != w.Place {
		e.first = &first
	}
	if t := r.terminal(rule, known); t != nil {
		return Outcome{Losses: []Loss{{Winner: t.Write, Loser: w, Reason: ReasonTerminal}}}
	}
	isLater := func(h *entry) bool { return h.madeAt().Compare(e.madeAt()) > 0 && !known.covers(h) }
	switch {
	case r.lastHeld(isLater) < 0 || rule.Policy == Manual:
		return r.judge(rule, e, known)
	case rule.isTerminal(r.format, &e):
		return r.overrule(rule, e, known)
	case rule.Policy == Fields && r.shape != open:
		return r.mergeBehind(e, known, isLater, string(Fields))
	}
	return r.judge(rule, e, known)
}

// overrule puts a terminal write in force over the concurrent ones. Under Fields they keep the fields that it lacks.
func (r *Register) overrule(rule *Rule, e entry, known past) (out Outcome) {
	if rule.Policy == Fields {
		out = r.merge(e, known)
	} else {
		out = r.replace(rule, e, known)
	}
	for i := range out.Losses {
		if loss := &out.Losses[i]; loss.Winner.Place == e.Place {
			loss.Reason = ReasonTerminal
		}
	}
	return out
}

// lastHeld returns the index of the last write in force that passes a test, or -1.
func (r *Register) lastHeld(test func(*entry) bool) int {
	i := len(r.held) - 1
	for i >= 0 && !test(&r.held[i]) {
		i--
	}
	return i
}

// mergeBehind gives e only the fields that no rival owns. There is at least one rival.
func (r *Register) mergeBehind(e entry, known past, isRival func(*entry) bool, reason string) Outcome {
	layers, own, rival := r.layers(), r.layerOf(e), r.lastHeld(isRival)
	r.remember(layers)
	var losses []Loss
	if own.whole || layers[rival].whole {
		if names, differ := layers[rival].dispute(r.format, &own); differ {
			losses = append(losses, Loss{Winner: layers[rival].Write, Loser: e.Write, Reason: reason, Fields: names})
		}
		return Outcome{Losses: losses}
	}
	for _, l := range layers {
		if !isRival(&l.entry) {
			continue
		}
		if names, differ := l.dispute(r.format, &own); differ {
			losses = append(losses, Loss{Winner: l.Write, Loser: e.Write, Reason: reason, Fields: names})
		}
		// A field on which they agree stays with its owner too, or the next write from behind could change it.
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
		out.Losses = append(losses, out.Losses...)
	}
	return out
}
