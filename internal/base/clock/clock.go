// Package clock is the seam through which time enters a region.
package clock

import (
	"context"
	"time"
)

// Clock tells the time and waits.
type Clock interface {
	// Wall reads the wall clock, which may be wrong and may jump.
	Wall() time.Time
	// Elapsed reads the monotonic clock: the time since some fixed moment. It never jumps.
	Elapsed() time.Duration
	// After returns a channel that is ready once d has elapsed.
	After(d time.Duration) <-chan time.Time
}

// System returns the machine's clock.
func System() Clock { return system{time.Now()} }

type system struct{ start time.Time }

func (system) Wall() time.Time                        { return time.Now().Round(0) }
func (s system) Elapsed() time.Duration               { return time.Since(s.start) }
func (system) After(d time.Duration) <-chan time.Time { return time.After(d) }

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, c Clock, d time.Duration) error {
	select {
	case <-c.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
