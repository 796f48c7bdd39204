package keyed

import "replicator/conflict"

// bounded is false under semantics 1, whose results and stored forms are fixed. There a batch is one step
// whatever it costs, every record has its events whole, and the marks of compensations stay for good.
func (t *Task) bounded() bool { return t.out.Semantics >= 2 }

// reasonStranded is what the fold stores and emits for conflict.ReasonYielded.
const reasonStranded = "stranded"

// applyYielding applies a stranded write as semantics 1 does: it gives way to every concurrent write.
func (c *Change) applyYielding(r *conflict.Register, rule *conflict.Rule) conflict.Outcome {
	outcome := r.ApplyYielding(rule, c.Write, c.copies, c.firstClock)
	for i := range outcome.Losses {
		if loss := &outcome.Losses[i]; loss.Reason == conflict.ReasonYielded {
			loss.Reason = reasonStranded
		}
	}
	return outcome
}
