package drill

import (
	"math"
	"strings"
	"testing"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/report"
)

func sampled(until float64, value func(at float64) float64) (points []report.Point) {
	for at := 0.0; at < until; at += gaugePeriod.Seconds() {
		points = append(points, report.Point{At: at, Value: value(at)})
	}
	return points
}

func TestOnlyAMeasureThatLevelsOffPasses(t *testing.T) {
	for name, c := range map[string]struct {
		until float64
		value func(at float64) float64
		want  string
	}{
		"flat":                   {1800, func(float64) float64 { return 40 }, ""},
		"a cache that fills":     {1800, func(at float64) float64 { return min(at/10, 60) }, ""},
		"a sawtooth":             {1800, func(at float64) float64 { return 20 + math.Mod(at, 100)/2 }, ""},
		"a late peak":            {1800, func(at float64) float64 { return 40 + 500*math.Floor(at/1700) }, ""},
		"a rise within noise":    {1800, func(at float64) float64 { return 1 + at/600 }, ""},
		"one leaked each 100 s":  {1800, func(at float64) float64 { return 30 + at/100 }, "rose from 39 in the middle third of the run to 45"},
		"a leak that sets in":    {1800, func(at float64) float64 { return 40 + max(0, at-1200)/30 }, "does not level off"},
		"a node that falls mute": {1210, func(float64) float64 { return 40 }, "too few"},
	} {
		err := levelsOf(sampled(c.until, c.value), 1800).check(2)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestALeakOfAnyResourceBreaksBounded(t *testing.T) {
	for leaking, res := range resources {
		p := soak.plan(Options{Progress: func(string) {}})
		r := &run{plan: p, log: newLog(soak, p.Options), judge: checker.New(checker.Config{})}
		r.Fleet, r.start = &fleet.Fleet{Nodes: []*fleet.Node{{Spec: p.nodes[0]}}}, time.Now().Add(-p.For)
		g := newGauges(r)
		for i := range resources {
			g.samples[fleet.SaoPaulo][i] = sampled(p.For.Seconds(), func(at float64) float64 {
				if i == leaking {
					return 50 + at/60
				}
				return 50
			})
		}
		g.judge()
		v := r.judge.Verdicts().Of(checker.Bounded)
		if v.Violations != 1 || !strings.HasPrefix(v.Findings[0], strings.ToLower(res.title)+", sao-paulo: it does not level off") {
			t.Errorf("%s: got %+v", res.name, v)
		}
	}
}
