package drill

import (
	"context"
	"fmt"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/workload"
	"replicator/internal/base/alarm"
)

const (
	smallDisk = 48 << 20
	// Padding has four random bits a byte, so each event takes at least half of it on disk.
	bulkyPadding = 1024
)

var diskFull = Drill{
	Name: "disk-full", For: 5 * time.Second,
	Summary: "Frankfurt has a small disk and is cut off. São Paulo must refuse what would not fit there, and then recover.",
	prepare: func(p *plan) {
		p.work = workload.Options{Seed: p.Seed, Padding: bulkyPadding}
		p.most = 1
		p.settings(fleet.Frankfurt).MaxDisk = smallDisk
	},
	script: func(ctx context.Context, r *run) error {
		n := r.Node(fleet.SaoPaulo)
		publish := func() error {
			_, err := r.traffic.publish(ctx, n, r.load.Fresh(n.Region, time.Now(), 200))
			return err
		}
		r.judge.Fault(checker.Fault{Kind: checker.SmallDisk, Region: r.Node(fleet.Frankfurt).Region}, time.Now())
		heal := r.isolate(r.Node(fleet.Frankfurt))
		taken := 0
		for ; publish() == nil; taken += 200 {
			if taken*bulkyPadding/2 > smallDisk {
				return violation{checker.Bounded, fmt.Errorf("%s took %d events, which is more than frankfurt's whole disk", n.Name, taken)}
			}
		}
		r.figure("events_until_full", "events taken before the first refusal", float64(taken), "")
		end := r.declare(n.Name + " has used up its share of frankfurt's disk")
		if err := sustain(ctx, r.For, alarm.DiskShare, n); err != nil {
			return err
		}
		heal()
		if err := expect(ctx, checker.Available, publish); err != nil {
			return err
		}
		end()
		r.note("%s takes large publishes again", n.Name)
		return nil
	},
}
