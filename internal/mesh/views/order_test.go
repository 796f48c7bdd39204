package views_test

import (
	"slices"
	"testing"

	"replicator/internal/journal/batch"
	"replicator/internal/mesh/views"
)

// Another region may have settled without d before c was lost too. This one must be able to follow it.
func TestALostMemberThatHasVotedDoesNotKeepAnotherFromBeingExcused(t *testing.T) {
	c := named("c")[0]
	state := views.First()
	state = state.Apply(state.Open(c), &batch.Batch{Origin: c.Origin(0), First: 1, Count: 1, Stamp: 1})
	awaited, enough := state.Awaited(views.Members{All: named("abcd"), Lost: named("cd")})
	if !enough || !slices.Equal(awaited, named("abc")) {
		t.Errorf("it waits for %s, and those are enough: %t", awaited, enough)
	}
}
