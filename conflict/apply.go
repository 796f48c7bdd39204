package conflict

import "replicator/vclock"

// Outcome is what a write did beyond becoming current.
type Outcome struct {
	Losses []Loss
	// Open means that the set of siblings changed and the conflict is open.
	Open bool
	// Closed means that an open conflict ended.
	Closed bool
	// Refused, unless nil, says why the write was not applied: it would have passed
	// a limit, or the call was invalid. The register is unchanged, and no Loss names the write.
	Refused error
}

// Loss records that a write, or some of its fields, gave way to another.
type Loss struct {
	Winner, Loser Write
	// Reason is the policy's name, or one of the Reason constants.
	Reason string
	// Fields names, in sorted order, the fields in dispute under the Fields policy.
	Fields []string
}

// The reasons for a Loss that are not policies.
const (
	// ReasonTerminal means that the winner has one of the rule's Terminal types.
	ReasonTerminal = "terminal"
	// ReasonResolution means that a Decision passed the loser over.
	ReasonResolution = "resolution"
	// ReasonYielded means that the loser was applied with ApplyYielding.
	ReasonYielded = "yielded"
)

// past is what a write's origin had seen when it made the write.
type past struct {
	own   vclock.Dot
	clock vclock.Clock
}

func (p past) covers(e *entry) bool {
	return e.anyDot(func(d vclock.Dot) bool {
		if d.Origin == p.own.Origin {
			return d.Seq <= p.own.Seq
		}
		return p.clock.Has(d)
	})
}

// Apply judges a write, given the clock of all that its writer had seen. A write always
// knows of the earlier ones of its own origin. Writes, decisions and aliases must come in the
// order of their places. A write that loses changes nothing.
//
// If the policy is no longer Manual, a write that wins ends an open conflict.
// The siblings that give way are then losses even if the write covers them,
// because nobody decided between them.
func (r *Register) Apply(rule *Rule, w Write, clock vclock.Clock) Outcome {
	rule, refusal := r.check(rule, &w, nil, byPlace)
	if refusal != nil {
		return Outcome{Refused: refusal}
	}
	e, known := r.entryOf(rule, w, nil, clock)
	if t := r.terminal(rule, known); t != nil {
		return Outcome{Losses: []Loss{{Winner: t.Write, Loser: w, Reason: ReasonTerminal}}}
	}
	return r.judge(rule, e, known)
}

// entryOf prepares the judging of a write. aliases are its earlier dots, if it has had any.
func (r *Register) entryOf(rule *Rule, w Write, aliases []vclock.Dot, clock vclock.Clock) (entry, past) {
	r.learnTypes(rule)
	e, known := entry{Write: w, deletes: rule.deletes(r.format, &w)}, past{w.Place.Dot, clock}
	for _, d := range aliases {
		e.aliases = e.aliases.With(d)
	}
	if len(aliases) > 0 {
		known.own = aliases[0]
	}
	return e, known
}

func (r *Register) judge(rule *Rule, e entry, known past) Outcome {
	switch rule.Policy {
	case Fields:
		return r.merge(e, known)
	case Manual:
		return r.addSibling(e, known)
	default:
		return r.contest(rule, e, known)
	}
}

// terminal returns the write that bars a new one, if any. A sibling that waits
// for a person is not yet current, so it bars only writes that knew of it,
// which would otherwise replace it.
func (r *Register) terminal(rule *Rule, known past) *entry {
	undecided := r.shape == open && rule.Policy == Manual
	for i := range r.held {
		if h := &r.held[i]; rule.isTerminal(r.format, h) && (!undecided || known.covers(h)) {
			return h
		}
	}
	return nil
}

// contest applies a policy that keeps one whole write.
func (r *Register) contest(rule *Rule, e entry, known past) Outcome {
	strongest := &e
	for i := range r.held {
		if h := &r.held[i]; !known.covers(h) && rule.beats(r.format, h, strongest) {
			strongest = h
		}
	}
	if strongest.Place != e.Place {
		return Outcome{Losses: []Loss{{Winner: strongest.Write, Loser: e.Write, Reason: string(rule.Policy)}}}
	}
	return r.replace(rule, e, known)
}

// replace makes e the only write in force.
func (r *Register) replace(rule *Rule, e entry, known past) Outcome {
	var losses []Loss
	for i := range r.held {
		if h := &r.held[i]; !known.covers(h) || r.shape == open {
			losses = append(losses, Loss{Winner: e.Write, Loser: h.Write, Reason: string(rule.Policy)})
		}
	}
	return Outcome{Losses: losses, Closed: r.hold(single, []entry{e})}
}
