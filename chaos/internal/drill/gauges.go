package drill

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/report"
	"replicator/internal/base/units"
)

const (
	gaugePeriod = 2 * time.Second
	// showEvery is the number of samples to a line of progress.
	showEvery = 15
	// retentionsToLevel is the shortest run that is judged: its first third must fill the journal, and trim it.
	retentionsToLevel = 12
)

// resource is something that a node must not hold more and more of.
type resource struct {
	name, title, unit, note string
	// noise is a rise that is ignored, however low the level.
	noise float64
	read  func(fleet.Usage) float64
}

var resources = []resource{
	{"live_heap_mib", "Live heap", "MiB", "The heap after the last collection.", 2, func(u fleet.Usage) float64 { return u.LiveHeap / mib }},
	{"resident_mib", "Resident memory", "MiB", "It includes the mapped pages of the bbolt files.", 8, func(u fleet.Usage) float64 { return u.Resident / mib }},
	{"goroutines", "Goroutines", "", "Each open connection has some.", 8, func(u fleet.Usage) float64 { return u.Goroutines }},
	{"open_files", "Open files", "", "Sockets count too.", 4, func(u fleet.Usage) float64 { return u.OpenFiles }},
	{"disk_mib", "Disk", "MiB", "The blocks of the data directory. Window results are kept for good.", 2, func(u fleet.Usage) (sum float64) {
		for _, size := range u.Disk {
			sum += size / mib
		}
		return sum
	}},
}

// gauges samples what each node holds.
type gauges struct {
	run *run
	// samples has a list for each of resources, by node. It is bounded by maxFor.
	samples map[string][][]report.Point
}

func newGauges(r *run) *gauges {
	g := &gauges{r, map[string][][]report.Point{}}
	for _, n := range r.Nodes {
		g.samples[n.Name] = make([][]report.Point, len(resources))
	}
	return g
}

func (g *gauges) watch(ctx context.Context) {
	for round := 1; sleep(ctx, gaugePeriod) == nil; round++ {
		for _, n := range g.run.Nodes {
			u, err := n.Usage(ctx)
			if err != nil {
				continue // a node with too few samples fails levels.check
			}
			var levels, files []string
			for i, res := range resources {
				g.samples[n.Name][i] = append(g.samples[n.Name][i], report.Point{At: g.run.now(), Value: res.read(u)})
				levels = append(levels, res.name+" "+report.Number(res.read(u)))
			}
			for _, name := range slices.Sorted(maps.Keys(u.Disk)) {
				if u.Disk[name] >= mib/10 {
					files = append(files, name+" "+report.Number(u.Disk[name]/mib))
				}
			}
			if round%showEvery == 0 {
				g.run.progress("  %s holds: %s (%s)", n.Name, strings.Join(levels, ", "), strings.Join(files, ", "))
			}
		}
	}
}

// judge gives the report its charts and figures, and the checker each rise. Call it after watch.
func (g *gauges) judge() {
	r := g.run
	least := retentionsToLevel * r.work.Retention
	if r.For < least {
		r.note("levels are not judged in a run of under %s", units.FormatDuration(least))
	}
	for i, res := range resources {
		chart := report.Chart{Title: res.title, Unit: res.unit, Note: res.note}
		for _, n := range r.Nodes {
			for _, p := range g.samples[n.Name][i] {
				chart.Line(n.Name).Add(p.At, p.Value)
			}
			l, what := levelsOf(g.samples[n.Name][i], r.now()), fmt.Sprintf("%s, %s", strings.ToLower(res.title), n.Name)
			r.figure(res.name+".middle."+n.Name, what+", middle third", l.middle, res.unit)
			r.figure(res.name+".last."+n.Name, what+", last third", l.last, res.unit)
			if err := l.check(res.noise); err != nil && r.For >= least {
				r.judge.Report(checker.Bounded, "%s: %v", what, err)
			}
		}
		r.plot(chart)
	}
}
