package drill

import (
	"cmp"
	"context"
	"time"

	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/workload"
)

const (
	// calmFor and a publish every 4 ms give the calm p99 a thousand samples.
	calmFor   = 4 * time.Second
	probePace = 4 * time.Millisecond
)

var storm = Drill{
	Name: "rehydration-storm", For: time.Second,
	Summary: "Frankfurt is away under load, and returns to a backlog while it takes new traffic.",
	prepare: func(p *plan) {
		p.Backlog, p.Limit = cmp.Or(p.Backlog, defaultBacklog), cmp.Or(p.Limit, 1<<20)
		p.work = workload.Options{Seed: p.Seed, Keys: 100, Padding: 100, SettledOnly: p.Backlog > readBackTwice}
		p.most = 1
		p.unread = true
		p.focus = fleet.Frankfurt
		p.pace[fleet.Frankfurt] = probePace
		p.settings(fleet.Frankfurt).LinkLimit = p.Limit
	},
	script: func(ctx context.Context, r *run) error {
		n := r.Node(fleet.Frankfurt)
		r.monitor.limit.Store(r.Limit)
		latencies := r.traffic.latencies[n.Name]
		latencies.takePhase()
		if err := sleep(ctx, calmFor); err != nil {
			return err
		}
		calm := latencies.takePhase()

		heal := r.isolate(n)
		isolatedAt := time.Now()
		last, err := r.backlogWithout(ctx, n, r.Peers(n))
		err = cmp.Or(err, sleep(ctx, r.For-time.Since(isolatedAt)))
		if err != nil {
			return err
		}
		heal()
		r.figure("backlog_events", "backlog", float64(r.Backlog), "events")
		during, err := r.catchUp(ctx, n, last)
		if err != nil {
			return err
		}
		r.figure("calm_publish_p99_ms", "publish p99 in frankfurt, calm", calm.percentile(99), "ms")
		r.figure("storm_publish_p99_ms", "publish p99 in frankfurt, storm", during.percentile(99), "ms")
		if len(calm) > 0 {
			r.figure("publish_p99_ratio", "publish p99, storm over calm", during.percentile(99)/calm.percentile(99), "×")
		}
		r.figure("calm_publishes", "publishes timed, calm", float64(calm.count()), "")
		r.figure("storm_publishes", "publishes timed, storm", float64(during.count()), "")
		if !r.Views {
			return nil
		}
		return r.awaitReadmission(ctx, n)
	},
}
