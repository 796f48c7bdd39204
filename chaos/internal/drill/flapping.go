package drill

import (
	"context"
	"time"

	"replicator/chaos/internal/fleet"
)

var flapping = Drill{
	Name: "flapping", For: 10 * time.Second,
	Summary: "Links are cut, silenced and choked at random, each for about a second.",
	prepare: func(p *plan) {
		p.work.Saga = false
		p.work.Twins = 20
	},
	script: func(ctx context.Context, r *run) error { return r.flap(ctx, r.For) },
}

func (r *run) flap(ctx context.Context, length time.Duration) error {
	// Whatever its length, it has each kind of fault.
	for i, left := 0, length; left > 0 || i < 3; i++ {
		a := r.anyNode(r.Nodes)
		b := r.anyNode(r.Peers(a))
		link := "the link between " + a.Name + " and " + b.Name
		var heal func()
		switch i % 3 {
		case 0:
			heal = r.sever(link+" is cut", r.Net.Partition, a, b)
		case 1:
			heal = r.sever(link+" is silent", r.Net.Blackhole, a, b)
		case 2:
			heal = r.choke(link+" carries 8 KiB a second, with 300 ms of jitter", a, b)
		}
		broken, healthy := r.anyDuration(200*time.Millisecond, 1500*time.Millisecond), r.anyDuration(50*time.Millisecond, 500*time.Millisecond)
		if err := sleep(ctx, broken); err != nil {
			return err
		}
		heal()
		if err := sleep(ctx, healthy); err != nil {
			return err
		}
		left -= broken + healthy
	}
	return nil
}

func (r *run) choke(label string, a, b *fleet.Node) (heal func()) {
	healthy := fleet.Distance(a.Region, b.Region)
	r.Net.SetShape(a.Name, b.Name, fleet.Shape{Delay: healthy.Delay, Jitter: 300 * time.Millisecond, BytesPerSecond: 8 << 10})
	end := r.declare(label)
	return func() {
		r.Net.SetShape(a.Name, b.Name, healthy)
		end()
	}
}
