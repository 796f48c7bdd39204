package drill

import (
	"cmp"
	"slices"
	"time"

	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/workload"
)

// plan is the mesh and the load of one run.
type plan struct {
	Options
	nodes []fleet.Spec
	work  workload.Options
	// pace is the time between two publishes to a node.
	pace map[string]time.Duration
	// poll is the time between two reads of a client.
	poll time.Duration
	// most is the largest number of events in one publish.
	most int
	// unread leaves out the readers that follow the feeds during the run.
	unread bool
	// focus, if set, is the only node whose link rate is drawn.
	focus string
}

func (d Drill) plan(o Options) plan {
	o.For = cmp.Or(o.For, d.For)
	p := plan{Options: o, nodes: fleet.Cities(), work: workload.Everything(o.Seed, nil), pace: map[string]time.Duration{}, poll: pollPeriod, most: 8}
	// Twins of a start leave sagas stuck, and that alarm would hide a status that misses a fault.
	p.work.Twins = 0
	if d.prepare != nil {
		d.prepare(&p)
	}
	for _, n := range p.nodes {
		p.pace[n.Name] = cmp.Or(p.pace[n.Name], 25*time.Millisecond)
		if !slices.Contains(p.work.Regions, n.Region) {
			p.work.Regions = append(p.work.Regions, n.Region)
		}
	}
	return p
}

func (p *plan) settings(node string) *fleet.Settings {
	return &p.nodes[slices.IndexFunc(p.nodes, func(n fleet.Spec) bool { return n.Name == node })].Settings
}
