package drill

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/report"
	"replicator/client"
)

const (
	defaultBacklog = 150_000
	bulkSize       = 500
	// Above readBackTwice events, only the settled feeds are read back.
	readBackTwice = 100_000
)

// backlogWithout is buildBacklog for when absent has just been cut off. With views, it also waits until the others settle again.
func (r *run) backlogWithout(ctx context.Context, absent *fleet.Node, nodes []*fleet.Node) (last []client.Receipt, err error) {
	group, ctx := errgroup.WithContext(ctx)
	if r.Views {
		group.Go(func() error { return r.awaitSuspension(ctx, absent) })
	}
	group.Go(func() (err error) {
		last, err = r.buildBacklog(ctx, nodes)
		return err
	})
	err = group.Wait()
	return last, err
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
	r.note("a backlog of %s events has been published", report.Number(float64(r.Backlog)))
	return last, nil
}
