package sagaevent

import (
	"testing"

	"github.com/tidwall/gjson"

	"replicator/internal/workflow/tracks"
	"replicator/saga"
)

// A second driver may hear the answer to its twin's command before it sends its own.
func TestACommandDoesNotCarryItsOwnAnswer(t *testing.T) {
	rule := &saga.Rule{Steps: []saga.Step{{Name: "pay"}, {Name: "stock", Region: "a"}, {Name: "ship"}}}
	in := &tracks.Instance{Tracks: []*tracks.Track{{Rule: rule}}}
	results := func(kind saga.Kind) string {
		return gjson.GetBytes(Ref{"checkout", "o1"}.Command(in, saga.Move{Kind: kind, Step: 1, Attempt: 1}, "a"), "data.results").Raw
	}
	for i, step := range rule.Steps {
		in.Note(tracks.Notice{ID: step.Name, Answers: saga.Move{Kind: saga.SendCommand, Step: i, Attempt: 1}, Done: true, Data: []byte("7")})
		if got := results(saga.SendCommand); got != `{"pay":7}` {
			t.Errorf("once %s has succeeded, the command of stock carries %s", step.Name, got)
		}
	}
	if got := results(saga.SendCompensation); got != `{"pay":7,"stock":7,"ship":7}` {
		t.Errorf("the compensation carries %s", got)
	}
}
