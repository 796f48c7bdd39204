package drill

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/internal/base/alarm"
)

const (
	defaultKills = 6
	maxKills     = 1000
)

var leaderKill = Drill{
	Name: "leader-kill", For: time.Second,
	Summary: "Each region has three nodes. Leaders and followers are killed, one at a time, and started again.",
	prepare: func(p *plan) {
		// A step outlasts an election, so that retries do not swamp the workers.
		p.work.StepTimeout = 3 * time.Second
		p.nodes = nil
		for _, city := range fleet.Cities() {
			for _, node := range []string{"a", "b", "c"} {
				name := city.Region + "-" + node
				p.nodes = append(p.nodes, fleet.Spec{Name: name, Region: city.Region})
				p.pace[name] = 150 * time.Millisecond
			}
		}
	},
	script: func(ctx context.Context, r *run) error {
		kills, longest := map[string]int{}, map[string]time.Duration{}
		for i := range cmp.Or(r.Kills, defaultKills) {
			role := []string{"leader", "leader", "follower"}[i%3]
			pause, err := r.killOne(ctx, r.anyNode(r.Nodes).Region, role)
			if err != nil {
				return err
			}
			kills[role]++
			longest[role] = max(longest[role], pause)
		}
		for _, role := range []string{"leader", "follower"} {
			r.figure("kills."+role, role+"s killed", float64(kills[role]), "")
			r.figure("longest_pause_seconds."+role, "longest pause in publishing after a "+role+"'s death", longest[role].Seconds(), "s")
		}
		return nil
	},
}

// killOne returns how long it was from the kill until the region acknowledged a new publish.
func (r *run) killOne(ctx context.Context, region, role string) (time.Duration, error) {
	nodes := r.NodesOf(region)
	leader, err := awaitHealthyCluster(ctx, nodes)
	if err != nil {
		return 0, err
	}
	victim := r.anyNode(slices.DeleteFunc(slices.Clone(nodes), func(n *fleet.Node) bool { return (n.Name == leader) != (role == "leader") }))
	survivors := slices.DeleteFunc(slices.Clone(nodes), func(n *fleet.Node) bool { return n == victim })

	// The region stays up, so only its publishes are excused.
	end := r.declare(fmt.Sprintf("%s, a %s, is killed", victim.Name, role), checker.Fault{Kind: checker.DiskFault, Region: region})
	defer end()
	r.transitions[victim].Add(1)
	killed := time.Now()
	victim.Kill()
	for try := 0; ; try++ {
		_, err := r.traffic.publish(ctx, survivors[try%len(survivors)], r.load.Next(region, time.Now(), 1))
		if err == nil {
			break
		}
		if time.Since(killed) > waitLimit {
			return 0, violation{checker.Available, fmt.Errorf("%s takes no publishes without %s: %w", region, victim.Name, err)}
		}
		if err := sleep(ctx, pollPeriod/5); err != nil {
			return 0, err
		}
	}
	pause := time.Since(killed)
	r.note("%s takes publishes after %s", region, pause.Round(time.Millisecond))
	if err := sustain(ctx, r.For, alarm.NodeDown, survivors...); err != nil {
		return 0, err
	}
	if err := victim.Start(ctx); err != nil {
		return 0, err
	}
	_, err = awaitHealthyCluster(ctx, nodes)
	r.transitions[victim].Add(1)
	return pause, err
}
