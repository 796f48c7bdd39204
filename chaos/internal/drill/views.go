package drill

import (
	"context"
	"fmt"
	"slices"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/client"
)

// suspendAfter is in the rules of a run with views.
const suspendAfter = 2 * time.Second

// awaitSuspension times how long the others take to settle again, once n has just been cut off.
func (r *run) awaitSuspension(ctx context.Context, n *fleet.Node) error {
	start, others := time.Now(), r.Peers(n)
	if err := r.settleOne(ctx, others); err != nil {
		return err
	}
	r.figure("settle_again_seconds", "time until the others settle again", time.Since(start).Seconds(), "s")
	r.note("the others settle without %s", n.Name)
	return expect(ctx, checker.Loud, func() error { return showAway(ctx, others, n.Region) })
}

// settleOne publishes an event in the first of nodes, and waits until all of them have settled it.
func (r *run) settleOne(ctx context.Context, nodes []*fleet.Node) error {
	receipt, err := r.traffic.publish(ctx, nodes[0], r.load.Fresh(nodes[0].Region, time.Now(), 1))
	if err != nil {
		return violation{checker.Available, err}
	}
	for _, n := range nodes {
		if err := expect(ctx, checker.Convergent, func() error { return hasSettled(ctx, n, []client.Receipt{receipt}) }); err != nil {
			return err
		}
	}
	return nil
}

// awaitReadmission times how long n stays away, once the backlog has just settled.
func (r *run) awaitReadmission(ctx context.Context, n *fleet.Node) error {
	start := time.Now()
	if err := expect(ctx, checker.Convergent, func() error { return showAway(ctx, r.Nodes) }); err != nil {
		return err
	}
	r.figure("readmit_seconds", "time from then until it is readmitted", time.Since(start).Seconds(), "s")
	r.note("%s is readmitted", n.Name)
	return nil
}

// showAway checks that each of nodes has just these regions away.
func showAway(ctx context.Context, nodes []*fleet.Node, regions ...string) error {
	for _, n := range nodes {
		status, err := n.Client.Status(ctx)
		if err != nil {
			return err
		}
		if !slices.Equal(status.Away, regions) {
			return fmt.Errorf("%s has %v away, and should have %v", n.Name, status.Away, regions)
		}
	}
	return nil
}
