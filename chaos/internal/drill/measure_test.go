package drill

import (
	"math"
	"slices"
	"testing"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/report"
	"replicator/chaos/internal/workload"
)

func TestPercentilesAreWithinOnePercent(t *testing.T) {
	h := histogram{}
	for ms := range 1000 {
		h.add(time.Duration(ms+1) * time.Millisecond)
	}
	for p, want := range map[int]float64{50: 500, 99: 990, 100: 1000} {
		if got := h.percentile(p); got < want || got > want*1.01 {
			t.Errorf("p%d is %v, want %v", p, got, want)
		}
	}
}

func TestALinkIsJudgedByItsSteadyRate(t *testing.T) {
	for percent, want := range map[uint64]checker.Outcome{100: checker.NotExercised, 150: checker.Broken} {
		n, peer := &fleet.Node{Spec: fleet.Cities()[0]}, &fleet.Node{Spec: fleet.Cities()[1]}
		r := &run{
			Fleet: &fleet.Fleet{Nodes: []*fleet.Node{n, peer}},
			log:   newLog(storm, Options{Progress: func(string) {}}),
			judge: checker.New(workload.New(workload.Options{Regions: []string{n.Region, peer.Region}}).Config()),
		}
		// Nothing comes in the first two seconds, or in the last.
		var readings []reading
		for second := range uint64(21) {
			readings = append(readings, reading{float64(second), (min(max(second, 2), 19) - 2) * percent * 1000})
		}
		r.judgeRate(n, stretch{limit: 100_000, pulled: map[string][]reading{peer.Name: readings}})
		if !slices.ContainsFunc(r.outcome.Figures, func(f report.Figure) bool { return f.Unit == "%" && math.Round(f.Value) == float64(percent) }) {
			t.Errorf("at %d%%, the figures are %v", percent, r.outcome.Figures)
		}
		if got := r.judge.Verdicts().Of(checker.Bounded); got.Outcome != want {
			t.Errorf("at %d%%: %+v", percent, got)
		}
	}
}
