package drill

import (
	"context"
	"fmt"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/client"
	"replicator/internal/base/alarm"
)

var regionLoss = Drill{
	Name: "region-loss", For: 5 * time.Second,
	Summary: "Frankfurt is destroyed with its disk. It is removed, the others settle again, and a new Frankfurt is added.",
	script: func(ctx context.Context, r *run) error {
		n, heir := r.Node(fleet.Frankfurt), r.Node(fleet.Virginia)
		away := r.beginAbsence(n.Name+" is lost", n)
		n.Kill()
		lostAt := time.Now()
		r.judge.DiskLost(n.Region)
		if err := sustain(ctx, r.For, alarm.LinkDown, r.Peers(n)...); err != nil {
			return err
		}
		if err := changed(heir.Client.RemoveRegions(ctx, client.Removal{Regions: []string{n.Region}, Heir: heir.Region}, client.ChangeOptions{Timeout: waitLimit})); err != nil {
			return err
		}
		r.note("%s is removed, and %s is its heir", n.Name, heir.Name)
		for _, survivor := range r.Peers(n) {
			if err := expect(ctx, checker.Convergent, func() error { return closesAfter(ctx, survivor, lostAt) }); err != nil {
				return err
			}
		}
		r.note("windows close again")

		r.judge.Joined(n.Region)
		if err := r.wipe(ctx, n); err != nil {
			return err
		}
		if err := changed(heir.Client.AddRegion(ctx, client.Addition{Region: n.Region, Addresses: heir.AddressesOf(n.Region)}, client.ChangeOptions{Timeout: waitLimit})); err != nil {
			return err
		}
		r.note("%s is added", n.Name)
		return away.end(ctx)
	},
}

func changed(change client.MembersChange, err error) error {
	if err == nil && change.State != client.MembersChanged {
		err = fmt.Errorf("the change of members still waits for %s", change.WaitingFor)
	}
	if err != nil {
		return violation{checker.Available, err}
	}
	return nil
}

// closesAfter checks that n has watermarks, and that all are past a time.
func closesAfter(ctx context.Context, n *fleet.Node, at time.Time) error {
	status, err := n.Client.Status(ctx)
	if err == nil && len(status.Watermarks) == 0 {
		err = fmt.Errorf("%s has no watermark", n.Name)
	}
	for _, w := range status.Watermarks {
		if w.Watermark == nil || w.Watermark.Before(at) {
			err = fmt.Errorf("in %s, the watermark of %s is still held by %s", n.Name, w.Rule, w.HeldBy)
		}
	}
	return err
}
