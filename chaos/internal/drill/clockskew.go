package drill

import (
	"context"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/internal/alarm"
)

var clockSkew = Drill{
	Name: "clock-skew", For: 8 * time.Second,
	Summary: "Virginia restarts with its clock an hour ahead, then an hour behind, and then right.",
	script: func(ctx context.Context, r *run) error {
		n := r.Node(fleet.Virginia)
		for _, wrong := range []struct {
			offset time.Duration
			what   string
		}{{time.Hour, "a clock an hour ahead"}, {-time.Hour, "a clock an hour behind"}} {
			if err := r.setClock(ctx, n, wrong.offset); err != nil {
				return err
			}
			end := r.declare(n.Name+" has "+wrong.what, checker.Fault{Kind: checker.Alarming, Region: n.Region, What: wrong.what})
			if err := hold(ctx, r.For/2, alarm.ClockSkew, n); err != nil {
				return err
			}
			end()
		}
		return r.setClock(ctx, n, 0)
	},
}

func (r *run) setClock(ctx context.Context, n *fleet.Node, offset time.Duration) error {
	restart := r.takeDown(n.Name+" restarts", n)
	if err := n.Stop(ctx); err != nil {
		return err
	}
	n.Settings.ClockOffset = offset
	return restart(ctx)
}
