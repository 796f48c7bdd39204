// Package drill runs a fleet under load through a script of faults, heals it,
// and has the checker judge what the clients saw. A drill is one file with a
// Drill in it, and one line in All.
package drill

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/report"
)

// Drill is one rehearsal.
type Drill struct {
	Name, Summary string
	// For is the default of Options.For.
	For time.Duration

	// prepare, if set, changes the usual plan.
	prepare func(*plan)
	// script starts with a healthy mesh under load, and heals all that it breaks.
	script func(context.Context, *run) error
}

// All lists the drills.
func All() []Drill {
	return []Drill{storm, regionAway, partition, flapping, asymmetric, crashLoop, duplicateFlood, clockSkew, diskFull, corruption, leaderKill, regionLoss, rollback, soak}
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
	outcome, err := d.execute(ctx, d.plan(o), newNetwork(o.Seed))
	if err == nil && o.Compare {
		o.Progress("Once more, with the limits off.")
		o.Limit, o.NewLimit = fleet.Unlimited, 0
		outcome.Comparison, err = d.execute(ctx, d.plan(o), newNetwork(o.Seed))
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
