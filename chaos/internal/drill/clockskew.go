package drill

import (
	"context"
	"errors"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/internal/base/alarm"
)

var clockSkew = Drill{
	Name: "clock-skew", For: 8 * time.Second,
	Summary: "Virginia restarts with its clock an hour ahead, and then an hour behind. Then it stamps from the future while cut off, and rejoins.",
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
			if err := sustain(ctx, r.For/2, alarm.ClockSkew, n); err != nil {
				return err
			}
			end()
		}
		return r.stampFromTheFuture(ctx, n)
	},
}

// stampFromTheFuture starts n with a wrong clock and no peer to tell it so.
func (r *run) stampFromTheFuture(ctx context.Context, n *fleet.Node) error {
	away := r.beginAbsence(n.Name+" stamps from the future, and rejoins", n)
	restart := func(offset time.Duration) error {
		n.Settings.ClockOffset = offset
		return errors.Join(n.Stop(ctx), n.Start(ctx))
	}
	r.judge.Forked(n.Region)
	heal := r.isolate(n)
	if err := errors.Join(restart(time.Hour), sleep(ctx, 2*time.Second)); err != nil {
		return err
	}
	heal()
	if err := sustain(ctx, 0, alarm.ClockSkew, r.Peers(n)...); err != nil {
		return err
	}
	if err := restart(0); err != nil {
		return err
	}
	if err := r.rejoin(ctx, n); err != nil {
		return err
	}
	return away.end(ctx)
}

func (r *run) setClock(ctx context.Context, n *fleet.Node, offset time.Duration) error {
	restart := r.takeDown(n.Name+" restarts", n)
	if err := n.Stop(ctx); err != nil {
		return err
	}
	n.Settings.ClockOffset = offset
	return restart(ctx)
}
