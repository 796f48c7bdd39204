package drill

import (
	"context"
	"fmt"
	"sync"
	"time"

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
