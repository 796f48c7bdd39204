package requests

import (
	"context"
	"strings"

	"replicator/internal/api/access"
	"replicator/internal/event"
	"replicator/internal/rules"
)

// Visibility returns a function that says whether a caller may see all of a stream: a
// published one that its token names, or that of a window, join or saga which has
// never had any other as an input. A change of the rules can only narrow it, so a
// reader asks after it has read.
func (h *Handler) Visibility(c access.Caller) (sees func(stream string) bool) {
	if c.Unlimited() {
		return func(string) bool { return true }
	}
	var withHeld rules.Inputs
	return func(stream string) bool {
		if !event.IsReserved(stream) {
			return c.Has(stream)
		}
		inputs := h.Fold.Progress().Rules.Inputs
		// Another region may run a saga under rules that have yet to settle here.
		if strings.HasPrefix(stream, "saga.") {
			if withHeld == nil {
				withHeld = h.Fold.ExpectedInputs()
			}
			inputs = withHeld
		}
		return len(inputs[stream]) > 0 && c.Has(inputs[stream]...)
	}
}

// visibilityOf is the Visibility of a call. One that has no caller comes from within the program.
func (h *Handler) visibilityOf(ctx context.Context) (sees func(stream string) bool) {
	if c := access.CallerOf(ctx); c.Role != 0 {
		return h.Visibility(c)
	}
	return h.Visibility(access.Anyone())
}
