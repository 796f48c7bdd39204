package health

import (
	"context"
	"time"

	"replicator/internal/base/clock"
	"replicator/internal/journal"
)

const (
	scrubBytesPerSecond = 32 << 20
	scrubEvery          = 24 * time.Hour
)

// Scrub reads the whole journal, slowly, after each start and once a day, so
// that damage is found while the peers still hold sound copies.
func Scrub(ctx context.Context, j *journal.Journal, c clock.Clock) error {
	for {
		err := j.Scrub(func(bytes int) error {
			return clock.Sleep(ctx, c, time.Second*time.Duration(bytes)/scrubBytesPerSecond)
		})
		if err != nil {
			return err
		}
		if err := clock.Sleep(ctx, c, scrubEvery); err != nil {
			return err
		}
	}
}
