package drill

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/workload"
)

var duplicateFlood = Drill{
	Name: "duplicate-flood", For: 8 * time.Second,
	Summary: "Every request goes to all regions at once, and then again, also while Frankfurt is cut off.",
	prepare: func(p *plan) {
		p.work = workload.Options{Seed: p.Seed, Policies: workload.Policies(), Retries: 30, Twins: 50}
	},
	script: func(ctx context.Context, r *run) error {
		end := r.declare("producers send everything to every region, three times")
		if err := r.flood(ctx, r.For/2); err != nil {
			return err
		}
		heal := r.isolate(r.Node(fleet.Frankfurt))
		if err := r.flood(ctx, r.For/2); err != nil {
			return err
		}
		heal()
		end()
		return nil
	},
}

// flood sends each request to every node: twice at once, and once more at a random later time.
func (r *run) flood(ctx context.Context, d time.Duration) error {
	var sent []checker.Publish
	for start := time.Now(); time.Since(start) < d; {
		fresh := r.load.Fresh(r.Nodes[0].Region, time.Now(), 100)
		sent = append(sent, fresh)
		var flying errgroup.Group
		for _, n := range r.Nodes {
			for _, p := range []checker.Publish{fresh, fresh, sent[r.rand.IntN(len(sent))]} {
				flying.Go(func() error {
					_, err := r.traffic.publish(ctx, n, p)
					return err
				})
			}
		}
		_ = flying.Wait() // the checker has been told of each failure
		if err := sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
