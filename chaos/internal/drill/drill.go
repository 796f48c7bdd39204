// Package drill runs a fleet under load through a script of faults, heals it,
// and has the checker judge what the clients saw. A drill is one file with a
// Drill in it, and one line in All.
package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/report"
	"replicator/chaos/internal/workload"
	"replicator/internal/base/units"
)

// Drill is one rehearsal.
type Drill struct {
	Name, Summary string
	// For is the default of Options.For.
	For time.Duration

	// prepare, if set, changes the usual plan.
	prepare func(*plan)
	// script starts with a sound mesh under load, and mends all that it breaks.
	script func(context.Context, *run) error
}

// All lists the drills.
func All() []Drill {
	return []Drill{storm, partition, flapping, asymmetric, crashLoop, duplicateFlood, clockSkew, diskFull, corruption, leaderKill, regionLoss, rollback, soak}
}

// The limits of Options.
const (
	maxFor     = time.Hour
	maxBacklog = 100_000_000
	minLimit   = 128 << 10
)

// Options has the fields of chaos.DrillOptions, which documents them and is converted to it.
type Options struct {
	Name, Executable, Dir string
	Seed                  uint64
	For                   time.Duration
	Progress              func(line string)
	Kills, Backlog        int
	Limit, NewLimit       int64
	Compare               bool
}

// Check says what is wrong with the options, in terms of the command's flags.
func (o Options) Check() error {
	if _, err := find(o.Name); err != nil {
		return err
	}
	switch {
	case o.Executable == "":
		return errors.New("no Executable is given; name the replicator binary to test")
	case o.For < 0:
		return fmt.Errorf("--for is %s; it cannot be negative", units.FormatDuration(o.For))
	case o.Name != storm.Name && (o.Backlog != 0 || o.Limit != 0 || o.NewLimit != 0 || o.Compare):
		return fmt.Errorf("--backlog, --limit, --new-limit and --compare are for %s only", storm.Name)
	case o.Kills != 0 && o.Name != leaderKill.Name:
		return fmt.Errorf("--kills is for %s only", leaderKill.Name)
	case o.Kills < 0 || o.Kills > maxKills:
		return fmt.Errorf("--kills is %d; it must be from 1 to %d", o.Kills, maxKills)
	case o.For > maxFor:
		return fmt.Errorf("--for is %s; it can be at most %s, since the drill remembers every event", units.FormatDuration(o.For), units.FormatDuration(maxFor))
	case o.Backlog < 0 || o.Backlog > maxBacklog:
		return fmt.Errorf("--backlog is %d; it must be from 1 to %d", o.Backlog, maxBacklog)
	case min(cmp.Or(o.Limit, minLimit), cmp.Or(o.NewLimit, minLimit)) < minLimit:
		return fmt.Errorf("--limit and --new-limit must be at least %s, or the link barely outruns the new events", units.FormatSize(minLimit))
	}
	return nil
}

func find(name string) (Drill, error) {
	var names []string
	for _, d := range All() {
		if d.Name == name {
			return d, nil
		}
		names = append(names, d.Name)
	}
	return Drill{}, fmt.Errorf("there is no drill %q; choose one of %s", name, strings.Join(names, ", "))
}

// plan is the mesh and the load of one run.
type plan struct {
	Options
	nodes []fleet.Spec
	work  workload.Options
	// pace is the time between two publishes to a node.
	pace map[string]time.Duration
	// poll is the time between two reads of a client.
	poll time.Duration
	// most is the largest number of events in one.
	most int
	// unread leaves out the readers that follow the feeds during the run.
	unread bool
	// focus, if set, is the only node whose link rate is drawn.
	focus string
}

func (d Drill) plan(o Options) plan {
	o.For = cmp.Or(o.For, d.For)
	p := plan{Options: o, nodes: fleet.Cities(), work: workload.Everything(o.Seed, nil), pace: map[string]time.Duration{}, poll: pollPeriod, most: 8}
	// Twin starts leave sagas stuck, and with that alarm up no status could be caught saying that all is well.
	p.work.Twins = 0
	if d.prepare != nil {
		d.prepare(&p)
	}
	for _, m := range p.nodes {
		p.pace[m.Name] = cmp.Or(p.pace[m.Name], 25*time.Millisecond)
		if !slices.Contains(p.work.Regions, m.Region) {
			p.work.Regions = append(p.work.Regions, m.Region)
		}
	}
	return p
}

func (p *plan) settings(node string) *fleet.Settings {
	return &p.nodes[slices.IndexFunc(p.nodes, func(m fleet.Spec) bool { return m.Name == node })].Settings
}

// Run carries out a drill, and leaves no process or file behind. Each mesh that it starts gets a new network.
func Run(ctx context.Context, o Options, newNetwork func(seed uint64) fleet.Network) (*report.Report, error) {
	d, err := find(o.Name)
	err = cmp.Or(err, o.Check())
	if err != nil {
		return nil, err
	}
	if o.Progress == nil {
		o.Progress = func(string) {}
	}
	o.Progress(fmt.Sprintf("%s, seed %d. %s", d.Name, o.Seed, d.Summary))
	outcome, err := d.perform(ctx, d.plan(o), newNetwork(o.Seed))
	if err == nil && o.Compare {
		o.Progress("Once more, with the limits off.")
		o.Limit, o.NewLimit = fleet.Unlimited, 0
		outcome.Comparison, err = d.perform(ctx, d.plan(o), newNetwork(o.Seed))
	}
	if ctx.Err() != nil {
		return nil, interrupted{ctx.Err()}
	}
	if err != nil {
		return nil, err
	}
	return outcome, nil
}

// interrupted wraps the error of a context that ended during a drill.
type interrupted struct{ cause error }

func (interrupted) Error() string { return "the drill was interrupted, and has no verdict" }

func (i interrupted) Unwrap() error { return i.cause }
