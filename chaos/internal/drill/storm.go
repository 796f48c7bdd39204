package drill

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/report"
	"replicator/chaos/internal/workload"
	"replicator/client"
)

const (
	// calmFor and a publish every 4 ms give the calm p99 a thousand samples.
	calmFor   = 4 * time.Second
	probePace = 4 * time.Millisecond
	bulkSize  = 500
	// Above readBackTwice events, only the settled feeds are read back.
	readBackTwice = 100_000
)

var storm = Drill{
	Name: "rehydration-storm", For: time.Second,
	Summary: "Frankfurt is away under load, and returns to a backlog while it takes new traffic.",
	prepare: func(p *plan) {
		p.Backlog, p.Limit = cmp.Or(p.Backlog, 150_000), cmp.Or(p.Limit, 1<<20)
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
		last, err := r.buildBacklog(ctx, r.Peers(n))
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
		return nil
	},
}

// buildBacklog shares the backlog out among nodes, and returns the last receipt of each publisher.
func (r *run) buildBacklog(ctx context.Context, nodes []*fleet.Node) (last []client.Receipt, err error) {
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	lanes := slices.Repeat(nodes, 2)
	for i, n := range lanes {
		group.Go(func() error {
			var receipt client.Receipt
			for left := (r.Backlog + i) / len(lanes); left > 0; left -= bulkSize {
				p := r.load.Fresh(n.Region, time.Now(), min(left, bulkSize))
				err := expect(ctx, checker.Available, func() (err error) {
					receipt, err = r.traffic.publish(ctx, n, p)
					return err
				})
				if err != nil {
					return err
				}
			}
			mu.Lock()
			defer mu.Unlock()
			last = append(last, receipt)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	r.note("the other regions have taken a backlog of %s events", report.Number(float64(r.Backlog)))
	return last, nil
}
