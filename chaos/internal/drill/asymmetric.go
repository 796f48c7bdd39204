package drill

import (
	"context"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/internal/base/alarm"
)

var asymmetric = Drill{
	Name: "asymmetric", For: 10 * time.Second,
	Summary: "Frankfurt cannot connect to São Paulo, which still reaches it. Events must go round by Virginia.",
	script: func(ctx context.Context, r *run) error {
		n, from := r.Node(fleet.Frankfurt), r.Node(fleet.SaoPaulo)
		r.Net.PartitionOneWay(n.Name, from.Name)
		end := r.declare("frankfurt cannot connect to sao-paulo", cannotPull(n, from))
		receipt, err := r.traffic.publish(ctx, from, r.load.Fresh(from.Region, time.Now(), 1))
		if err != nil {
			return violation{checker.Available, err}
		}
		if err := expect(ctx, checker.Durable, func() error { return holds(ctx, n, receipt) }); err != nil {
			return err
		}
		r.note("an event from sao-paulo has reached frankfurt by way of virginia")
		if err := sustain(ctx, r.For, alarm.LinkDown, n); err != nil {
			return err
		}
		end()
		r.Net.Heal(n.Name, from.Name)
		r.note("the link is mended")
		return nil
	},
}
