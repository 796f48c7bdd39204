package drill

import (
	"context"
	"fmt"
	"sync"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/workload"
	"replicator/client"
	"replicator/internal/base/clock"
	"replicator/internal/base/units"
)

const pollPeriod = 100 * time.Millisecond

func sleep(ctx context.Context, d time.Duration) error { return clock.Sleep(ctx, clock.System(), d) }

// await polls until condition returns nil.
func await(ctx context.Context, within time.Duration, condition func() error) error {
	for start := time.Now(); ; {
		err := condition()
		if err == nil {
			return nil
		}
		if time.Since(start) > within {
			return fmt.Errorf("after %s, %w", units.FormatDuration(within), err)
		}
		if err := sleep(ctx, pollPeriod); err != nil {
			return err
		}
	}
}

// background runs jobs until stop, which waits for them and may be called again.
func background(ctx context.Context, jobs ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(func() { job(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// expect waits for something that a promise implies.
func expect(ctx context.Context, p checker.Promise, condition func() error) error {
	if err := await(ctx, waitLimit, condition); err != nil {
		return violation{p, err}
	}
	return nil
}

// holds waits a while for n to hold all that a receipt covers.
func holds(ctx context.Context, n *fleet.Node, receipt client.Receipt) error {
	if _, err := n.Client.Read(ctx, workload.Stream, client.Query{After: receipt.Cursor, Limit: 1}); err != nil {
		return fmt.Errorf("%s still lacks an acknowledged event: %w", n.Name, err)
	}
	return nil
}
