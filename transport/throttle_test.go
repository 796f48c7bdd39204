package transport

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"replicator/internal/clock"
)

func startThrottle(l Limits) *throttle {
	var limits atomic.Pointer[Limits]
	limits.Store(&l)
	t := newThrottle(clock.System(), &limits)
	t.startSlowly()
	return &t
}

// wantWait passes equal batches, and checks how much of the bubble's time that takes.
func wantWait(t *testing.T, th *throttle, batches, bytes, events int, least, most time.Duration) {
	t.Helper()
	began := time.Now()
	for range batches {
		if err := th.wait(t.Context(), bytes, events, func() {}); err != nil {
			t.Fatal(err)
		}
	}
	if took := time.Since(began); took < least || took > most {
		t.Errorf("%d batches of %d bytes and %d events took %s, want %s to %s", batches, bytes, events, took, least, most)
	}
}

func TestABacklogDrainsAtTheTighterLimit(t *testing.T) {
	for name, c := range map[string]struct{ batches, bytes, events int }{
		"bytes":                {1000, 1000, 1},
		"events":               {1000, 10, 10},
		"larger than a bucket": {1, 1_000_000, 10},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				th := startThrottle(Limits{BytesPerSecond: 10_000, EventsPerSecond: 100})
				wantWait(t, th, c.batches, c.bytes, c.events, 100*time.Second, 102*time.Second)
			})
		})
	}
}

func TestEachConnectionStartsSlowly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := startThrottle(Limits{BytesPerSecond: 8000})
		for range 2 {
			wantWait(t, th, 10, 100, 1, 0, 0)
			wantWait(t, th, 4, 100, 1, 399*time.Millisecond, 401*time.Millisecond)
			time.Sleep(2600 * time.Millisecond)
			wantWait(t, th, 80, 100, 1, 0, time.Second)
			th.startSlowly()
		}
	})
}

func TestABucketHoldsOneSecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := startThrottle(Limits{EventsPerSecond: 100})
		time.Sleep(time.Hour)
		wantWait(t, th, 1, 1, 100, 0, 0)
		wantWait(t, th, 1, 1, 100, 999*time.Millisecond, 1001*time.Millisecond)
	})
}

func TestAWaitFollowsNewLimitsAndItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := startThrottle(Limits{BytesPerSecond: 100})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := th.wait(ctx, 1<<20, 1, func() {}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want the context's error", err)
		}
		time.AfterFunc(5*time.Second, func() { th.limits.Store(&Limits{}) })
		wantWait(t, th, 1, 1<<20, 1, 5*time.Second, 5200*time.Millisecond)
	})
}
