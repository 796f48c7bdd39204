package windows_test

import (
	"testing"
	"time"

	"replicator/internal/test/foldtest"
)

func TestWhatARuleLeavesOutIsCounted(t *testing.T) {
	for _, replica := range []func(testing.TB, []string) *foldtest.Replica{foldtest.NewFirstReplica, foldtest.NewReplica} {
		s := newStory(t, replica)
		s.rule("", "tumbling: 1h, lateness: 1s, aggregates: {c: sum(data.cost), p: sum(data.line.unit_price), q: sum(data.qty)}")
		began := s.Now
		s.send(began, `{"cost":1,"Cost":5}`, `{"cost":"n/a"}`, `{"costs":1,"quantity":1}`)
		s.expectOmitted(1, 0)
		s.send(began, `{"Cost":2}`, `{"Line":{"Unit Price":2}}`)
		s.pass(2 * time.Hour)
		s.restart()
		s.send(began, `{"COST":4}`, `{"cost":4}`)
		s.expectOmitted(1, 2, "data.cost", "data.line.unit_price")

		s.rule("", "tumbling: 1h, lateness: 1s, aggregates: {n: count}")
		s.expect(`{"n":"5"}`)
		s.expectOmitted(0, 2)
	}
}
