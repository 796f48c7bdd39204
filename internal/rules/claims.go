package rules

import (
	"maps"
	"slices"

	"replicator/conflict"
	"replicator/internal/base/yamlfile"
	"replicator/saga"
)

// checkClaims holds each saga's claim against the policy of the stream that starts it.
func (r *Rules) checkClaims(sagas *yamlfile.Node) error {
	for _, name := range slices.Sorted(maps.Keys(r.Sagas)) {
		if err := checkClaim(sagas.At(name), r.Sagas[name], r.Streams[r.Sagas[name].Stream].Conflicts); err != nil {
			return err
		}
	}
	return nil
}

func checkClaim(n *yamlfile.Node, r *saga.Rule, keys *conflict.Rule) error {
	move, claims := r.ClaimMove()
	if !claims {
		return nil
	}
	steps, step := n.At("steps").Items(), r.Steps[move.Step]
	for i := move.Step + 1; i < len(steps); i++ {
		if r.Steps[i].Claim != "" {
			return steps[i].At("claim").Errorf("step %s has a claim already, and a key takes only one terminal write; keep the earlier one", step.Name)
		}
	}
	at := steps[move.Step].At("claim")
	switch {
	case keys == nil:
		return at.Errorf("stream %s has no keys to claim; give it `conflicts`, with %q in `terminal`", r.Stream, step.Claim)
	case keys.Policy == conflict.Manual:
		return at.Errorf("under the policy manual a key waits for a person, so a claim cannot decide it; give stream %s another policy", r.Stream)
	case step.Claim == r.Type || slices.Contains(r.AbortOn, step.Claim):
		return at.Errorf("writing %q would start or abort this same saga; choose another type", step.Claim)
	case !slices.Contains(keys.Terminal, step.Claim):
		return at.Errorf("%q could be overwritten; add it to streams.%s.conflicts.terminal%s",
			step.Claim, r.Stream, yamlfile.Suggest("the nearest there", step.Claim, keys.Terminal))
	case slices.Contains(keys.DeleteOn, step.Claim):
		return at.Errorf("%q would delete the key; take it out of streams.%s.delete_on", step.Claim, r.Stream)
	}
	for _, abort := range r.AbortOn {
		if !slices.Contains(keys.Terminal, abort) {
			return n.At("abort_on").Errorf("the claim would overwrite %q, and go on; add it to streams.%s.conflicts.terminal%s",
				abort, r.Stream, yamlfile.Suggest("the nearest there", abort, keys.Terminal))
		}
	}
	for i, s := range r.Steps {
		sendsTerminal := slices.Contains(keys.Terminal, s.Command)
		if i < move.Step && s.Stream == r.Stream && sendsTerminal {
			return steps[i].At("command").Errorf("%q is terminal in stream %s, so the claim would always lose to it; choose another type or stream", s.Command, r.Stream)
		}
	}
	return nil
}

// claims warns of a saga that decides apart from its key, and of a change under which running instances lose their claims.
func (d *difference) claims(name string, old, next *Rules) {
	if r := next.Sagas[name]; unguarded(r, next) {
		d.warn("sagas."+name, "it starts from the keyed stream %s and has abort_on, but no step has a claim, so it can complete although its key settles as %s; "+
			"give `claim` to the first step that cannot be undone", r.Stream, r.AbortOn[0])
	}
	if abort := outrankedAbort(next.Sagas[name], next); abort != "" {
		d.warn("sagas."+name, "%s does not come first in streams.%s.conflicts.order, so it can lose to a concurrent write, and the claim then wins; rank it first",
			abort, next.Sagas[name].Stream)
	}
	r := old.Sagas[name]
	if r == nil {
		return
	}
	move, claims := r.ClaimMove()
	keys := next.Streams[r.Stream].Conflicts
	if claims && (keys == nil || !slices.Contains(keys.Terminal, r.TypeOf(move))) {
		d.warn("sagas."+name, "%s stops being terminal in stream %s, so instances that have yet to win their claim will be undone", r.TypeOf(move), r.Stream)
	}
}

func unguarded(r *saga.Rule, in *Rules) bool {
	if r == nil {
		return false
	}
	_, claims := r.ClaimMove()
	return !claims && len(r.AbortOn) > 0 && in.Streams[r.Stream].Conflicts != nil
}

// outrankedAbort returns an abort of a claiming saga that type-priority does not rank above every type that is not terminal, or "".
func outrankedAbort(r *saga.Rule, in *Rules) string {
	if r == nil {
		return ""
	}
	_, claims := r.ClaimMove()
	keys := in.Streams[r.Stream].Conflicts
	if !claims || keys.Policy != conflict.TypePriority {
		return ""
	}
	isOpen := func(eventType string) bool {
		return !slices.Contains(keys.Terminal, eventType) && !slices.Contains(keys.DeleteOn, eventType)
	}
	for _, abort := range r.AbortOn {
		rank := slices.Index(keys.Order, abort)
		if rank < 0 || slices.ContainsFunc(keys.Order[:rank], isOpen) {
			return abort
		}
	}
	return ""
}

// secondSetting names a setting of a saga that the first release lacks, or returns "".
func secondSetting(r *saga.Rule) string {
	_, claims := r.ClaimMove()
	switch {
	case claims:
		return "steps.claim"
	case r.ParallelUndo:
		return "undo"
	case r.CompensateLateAbort:
		return "late_abort"
	}
	return ""
}
