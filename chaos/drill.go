package chaos

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"replicator/chaos/internal/drill"
	"replicator/chaos/internal/fleet"
)

// Drill describes one rehearsal of an outage.
type Drill struct {
	// Name goes into DrillOptions, and Summary says what happens.
	Name, Summary string
	// For is the default of DrillOptions.For.
	For time.Duration
}

// Drills lists the drills.
func Drills() []Drill {
	var all []Drill
	for _, d := range drill.All() {
		all = append(all, Drill{Name: d.Name, Summary: d.Summary, For: d.For})
	}
	return all
}

// DrillOptions chooses a drill and its settings. Name and Executable are required.
// Any other field may be zero, which gives its default. An error names a field by its
// flag of the `replicator drill` command, such as --new-limit for NewLimit.
type DrillOptions struct {
	// Name is that of one of Drills.
	Name string
	// Executable is the replicator binary to test: a path, or a name to look up in PATH.
	Executable string
	// Dir is an existing directory under which the data goes. The default is the system's
	// temporary directory. Latencies mean something only on a real disk.
	Dir string
	// Seed fixes the events, the jitter and the drill's choices; 0 is a seed like any other.
	// Timing is the machine's, so two runs with one seed are alike but not equal.
	Seed uint64
	// For is how long the fault lasts, at least. It may be up to an hour.
	For time.Duration
	// Progress is given each line of progress, by one goroutine at a time. It must not block.
	Progress func(line string)

	// Kills is how many nodes leader-kill kills. The default is 6.
	Kills int

	// Backlog is how many events the absent region misses in rehydration-storm, or takes in region-away.
	// The default is 150,000.
	Backlog int
	// Limit is how many bytes a second each link may then carry of that backlog. The default is 1 MiB, and 4 MiB
	// in region-away. NewLimit, if set, replaces it halfway through rehydration-storm. Each must be at least 128 KiB.
	Limit, NewLimit int64
	// Compare runs rehydration-storm a second time, with the limits off.
	Compare bool
	// Views runs rehydration-storm with suspend_after, so that the others settle while the region is away.
	Views bool
}

// Check says what is wrong with the options, and starts nothing. RunDrill calls it too.
func (o DrillOptions) Check() error { return drill.Options(o).Check() }

// RunDrill carries out a drill, and leaves no process or file behind. With its
// defaults, each but soak takes under 30 s.
//
// A broken promise is not an error: see [Report.Broken]. An error means that there is
// no verdict, because the drill could not be carried out or ctx ended. In the
// latter case it wraps ctx.Err().
func RunDrill(ctx context.Context, o DrillOptions) (*Report, error) {
	var missed atomic.Pointer[error]
	recorded, err := drill.Run(ctx, drill.Options(o), func(seed uint64) fleet.Network { return fleetNetwork{NewNetwork(seed), &missed} })
	if err != nil {
		return nil, err
	}
	if first := missed.Load(); first != nil {
		return nil, fmt.Errorf("the drill could not change a link: %w", *first)
	}
	return newReport(recorded), nil
}

// fleetNetwork hands a Network to the drills, which cannot import this package to name a Shape.
type fleetNetwork struct {
	*Network
	// missed keeps the error of the first change that met no route.
	missed *atomic.Pointer[error]
}

func (n fleetNetwork) keep(err error) {
	if err != nil {
		n.missed.CompareAndSwap(nil, &err)
	}
}

func (n fleetNetwork) Partition(a, b string) { n.keep(n.Network.Partition(a, b)) }

func (n fleetNetwork) PartitionOneWay(from, to string) { n.keep(n.Network.PartitionOneWay(from, to)) }

func (n fleetNetwork) Blackhole(a, b string) { n.keep(n.Network.Blackhole(a, b)) }

func (n fleetNetwork) Heal(a, b string) { n.keep(n.Network.Heal(a, b)) }

func (n fleetNetwork) SetShape(a, b string, s fleet.Shape) {
	n.keep(n.Network.SetShape(a, b, Shape{Delay: s.Delay, Jitter: s.Jitter, BytesPerSecond: s.BytesPerSecond}))
}
