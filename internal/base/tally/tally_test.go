package tally_test

import (
	"fmt"
	"testing"

	"replicator/internal/base/tally"
)

func TestNamesAreBoundedAndTotalsHold(t *testing.T) {
	var counts tally.Tally
	for range 2 {
		for i := range 3 * tally.MaxNames {
			counts.Add(tally.Published, fmt.Sprint(i), 1)
		}
	}
	counts.Add(tally.Late, "rule", 1)
	got := counts.Counts(tally.Published)
	if len(got) != tally.MaxNames+1 || got["0"] != 2 || got[tally.Other] != 4*tally.MaxNames || counts.Counts(tally.Late)["rule"] != 1 {
		t.Errorf("%d names, the first %d, the others %d, and late %v", len(got), got["0"], got[tally.Other], counts.Counts(tally.Late))
	}
}
