package region

import (
	"context"
	"errors"
	"strings"

	"replicator/internal/api/access"
	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/journal"
	"replicator/internal/rules"
)

// Visibility returns a function that says whether a caller may see all of a stream: a
// published one that its token names, or that of a window, join or saga which has
// never had any other as an input. A change of the rules can only narrow it, so a
// reader asks after it has read.
func (r *Region) Visibility(c access.Caller) (sees func(stream string) bool) {
	if c.Unlimited() {
		return func(string) bool { return true }
	}
	var withHeld rules.Inputs
	return func(stream string) bool {
		if !derived.Reserved(stream) {
			return c.Has(stream)
		}
		inputs := r.fold.Progress().Rules.Inputs
		// Another region may run a saga under rules that have yet to settle here.
		if strings.HasPrefix(stream, "saga.") {
			if withHeld == nil {
				withHeld = r.heldInputs()
			}
			inputs = withHeld
		}
		return len(inputs[stream]) > 0 && c.Has(inputs[stream]...)
	}
}

// visibilityOf is the Sight of a call. One that has no caller comes from within the program.
func (r *Region) visibilityOf(ctx context.Context) (sees func(stream string) bool) {
	if c := access.CallerOf(ctx); c.Role != 0 {
		return r.Visibility(c)
	}
	return r.Visibility(access.Anyone())
}

// heldInputs counts the rules that have yet to settle, too. After a failure it has none, which hides all.
func (r *Region) heldInputs() rules.Inputs {
	for {
		p := r.fold.Progress()
		inputs, unsettled := p.Rules.Inputs, r.journal.NewReader(p.Heads.Clock(), journal.Query{Stream: fold.RulesTopic})
		b, err := unsettled.Next()
		for b != nil && err == nil {
			inputs, err = inputs.With(b.Record())
			if err == nil {
				b, err = unsettled.Next()
			}
		}
		if err == nil {
			return inputs
		} else if !errors.Is(err, journal.ErrTrimmed) || p.Heads.Clock().Covers(r.fold.Progress().Heads.Clock()) {
			return nil
		}
	}
}
