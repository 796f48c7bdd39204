package conflict

import "replicator/vclock"

// ApplyYielding is the alternative to ApplyLate for a program that cannot undo what it has done about
// a write in force. Under every policy but Manual, w gives way to any concurrent write. Under Fields it
// gives way only in the fields that the other owns.
//
// If w was first made under other dots, aliases lists them, oldest first. clock is what its
// first writer had seen.
func (r *Register) ApplyYielding(rule *Rule, w Write, aliases []vclock.Dot, clock vclock.Clock) Outcome {
	rule, refusal := r.check(rule, &w, nil, byPlace)
	if refusal != nil {
		return Outcome{Refused: refusal}
	}
	e, known := r.entryOf(rule, w, aliases, clock)
	if t := r.terminal(rule, known); t != nil {
		return Outcome{Losses: []Loss{{Winner: t.Write, Loser: w, Reason: ReasonTerminal}}}
	}
	isConcurrent := func(h *entry) bool { return !known.covers(h) }
	rival := r.lastHeld(isConcurrent)
	switch {
	case rival < 0 || rule.Policy == Manual:
		return r.judge(rule, e, known)
	case rule.Policy == Fields && r.shape != open:
		return r.mergeBehind(e, known, isConcurrent, ReasonYielded)
	}
	return Outcome{Losses: []Loss{{Winner: r.held[rival].Write, Loser: w, Reason: ReasonYielded}}}
}
