package tracks_test

import (
	"testing"

	"replicator/internal/workflow/tracks"
	"replicator/saga"
)

// The ids of answers can be foreseen, and a token for one step's stream must not silence another step.
func TestAnAnswerInAWrongStreamDoesNotHideTheTrueOne(t *testing.T) {
	in := &tracks.Instance{Tracks: []*tracks.Track{{Rule: &saga.Rule{Steps: []saga.Step{{Name: "pay"}}}}}}
	answer := tracks.Notice{ID: "answer", Type: "charge.done", Answers: saga.Move{Kind: saga.SendCommand, Attempt: 1}, Done: true}
	misplaced := answer
	misplaced.Ignored = "wrong stream"
	if !in.Note(misplaced) || in.Note(misplaced) || in.Success(saga.SendCommand, 0) != nil {
		t.Fatalf("the misplaced answer should be noted once, and not count: %+v", in.Notices)
	}
	if !in.Note(answer) || in.Note(answer) || in.Success(saga.SendCommand, 0) == nil {
		t.Errorf("the true answer should be noted once, and count: %+v", in.Notices)
	}
}
