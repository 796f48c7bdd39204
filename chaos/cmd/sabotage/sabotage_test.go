package main

import (
	"slices"
	"strings"
	"testing"

	"replicator/chaos/internal/checker"
)

const root = "../../.."

func TestEachFaultApplies(t *testing.T) {
	for _, f := range slices.Concat(faults, protocolFaults) {
		if _, err := apply(root, f.edits); err != nil {
			t.Errorf("%s: %v", f.name, err)
		}
	}
}

func TestAnEditMustMatchOnce(t *testing.T) {
	for old, want := range map[string]string{"no such text": "0 times", "seed": "times instead of once"} {
		if _, err := apply(root, []edit{{"chaos/cmd/sabotage/hunt.go", old, ""}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("replacing %q gave %v, want %q", old, err, want)
		}
	}
}

func TestOnlyTheLowestSeedsOwnFindingCounts(t *testing.T) {
	broken := func(p checker.Promise, finding string) string {
		return checker.Verdicts{{Promise: p, Outcome: checker.Broken, Violations: 2, Findings: []string{finding, "more"}}}.Err().Error()
	}
	f := lowestFailure("seed 12 failed: " + broken(checker.Durable, "lost") + "\nseed 9 failed: fra stopped\n" + broken(checker.Once, "twice") +
		"\nseed 10 failed: " + broken(checker.Causal, "early") + "\n")
	if f.seed != 9 || f.finding(checker.Once) != "twice" || f.finding(checker.Durable) != "" || f.finding(checker.Causal) != "" {
		t.Errorf("got %+v", f)
	}
	if f := lowestFailure("fatal error: out of memory"); f != nil {
		t.Errorf("a crash gave %+v", f)
	}
}

func TestAnUnknownNameIsRefused(t *testing.T) {
	if _, err := choose([]string{"no-fsync", "no-such"}); err == nil || !strings.Contains(err.Error(), "no-twin-check") {
		t.Errorf("got %v, want the known names", err)
	}
}
