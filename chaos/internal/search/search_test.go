package search_test

import (
	"testing"

	"replicator/chaos/internal/search"
)

// CI runs the scenarios at their full depth, with chaos/cmd/search.
func TestEveryShortHistoryKeepsWhatHasSettled(t *testing.T) {
	var changes, late int
	for _, s := range search.Scenarios() {
		s.Batches = min(s.Batches, 4)
		r, err := search.All(s)
		if err != nil {
			t.Fatalf("%s: %v", s.Name, err)
		}
		changes, late = changes+r.Changes, late+r.Late
	}
	if changes == 0 || late == 0 {
		t.Errorf("%d histories changed the view, and %d had a late event", changes, late)
	}
}

func TestRandomHistoriesKeepWhatHasSettledAndSettleInTheEnd(t *testing.T) {
	// In the first, a removed region goes on writing after its removal has settled.
	seeds := []uint64{1827}
	for seed := range uint64(20) {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		if _, err := search.Random(seed); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}
