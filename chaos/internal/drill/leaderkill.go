package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/client"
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
		p.nodes, p.work.StepTimeout = nil, 3*time.Second
		for _, city := range fleet.Cities() {
			for _, node := range []string{"a", "b", "c"} {
				name := city.Region + "-" + node
				p.nodes, p.pace[name] = append(p.nodes, fleet.Spec{Name: name, Region: city.Region}), 150*time.Millisecond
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
			kills[role], longest[role] = kills[role]+1, max(longest[role], pause)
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
	leader, err := awaitWhole(ctx, nodes)
	if err != nil {
		return 0, err
	}
	victim := r.anyNode(slices.DeleteFunc(slices.Clone(nodes), func(n *fleet.Node) bool { return (n.Name == leader) != (role == "leader") }))
	survivors := slices.DeleteFunc(slices.Clone(nodes), func(n *fleet.Node) bool { return n == victim })

	// The region stays up, so only its publishes are excused.
	end := r.declare(fmt.Sprintf("%s, a %s, is killed", victim.Name, role), checker.Fault{Kind: checker.DiskFault, Region: region})
	defer end()
	r.turns[victim].Add(1)
	killed := time.Now()
	victim.Kill()
	for try := 0; ; try++ {
		_, err := r.traffic.publish(ctx, survivors[try%len(survivors)], r.load.Next(region, time.Now(), 1))
		if err == nil {
			break
		} else if time.Since(killed) > patience {
			return 0, breach{checker.Available, fmt.Errorf("%s takes no publishes without %s: %w", region, victim.Name, err)}
		}
		if err := sleep(ctx, pollPeriod/5); err != nil {
			return 0, err
		}
	}
	pause := time.Since(killed)
	r.note("%s takes publishes after %s", region, pause.Round(time.Millisecond))
	if err := hold(ctx, r.For, alarm.NodeDown, survivors...); err != nil {
		return 0, err
	}
	if err := victim.Start(ctx); err != nil {
		return 0, err
	}
	_, err = awaitWhole(ctx, nodes)
	r.turns[victim].Add(1)
	return pause, err
}

// awaitWhole returns the leader of a region's nodes, once all have it and miss no other.
func awaitWhole(ctx context.Context, nodes []*fleet.Node) (leader string, _ error) {
	err := expect(ctx, checker.Available, func() error {
		for i, n := range nodes {
			status, err := n.Client.Status(ctx)
			if err != nil {
				return err
			}
			missing := slices.ContainsFunc(status.Alarms, func(a client.Alarm) bool {
				return a.Code == string(alarm.NoLeader) || a.Code == string(alarm.NodeDown)
			})
			if missing || status.Leader == "" || i > 0 && status.Leader != leader {
				return fmt.Errorf("%s has the leader %q and the alarms %v", n.Name, status.Leader, status.Alarms)
			}
			leader = status.Leader
		}
		return nil
	})
	return leader, err
}

func (r *run) awaitClusters(ctx context.Context) error {
	for _, region := range r.work.Regions {
		if nodes := r.NodesOf(region); len(nodes) > 1 {
			if _, err := awaitWhole(ctx, nodes); err != nil {
				return err
			}
		}
	}
	return nil
}

// levelWithLeader reports whether n shows all that its region has acknowledged, as the
// checker expects of a read. A follower does once it has answered any write, even with a refusal.
func (r *run) levelWithLeader(ctx context.Context, n *fleet.Node) bool {
	if len(r.NodesOf(n.Region)) == 1 {
		return true
	}
	_, err := n.Client.RetrySaga(ctx, "none", "none")
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Status == http.StatusNotFound
}
