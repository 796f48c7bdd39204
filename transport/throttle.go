package transport

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"replicator/internal/clock"
)

// A new connection starts at an eighth of its limits, and doubles them three times.
const (
	slowStartSteps = 3
	slowStartStep  = 500 * time.Millisecond
)

// window is how many bytes a peer may send before this region has taken them.
// It covers a round trip of half a second at the limit, and no more, so that
// the wire keeps to the limit too.
func (l Limits) window() int32 {
	const smallest, largest = 64 << 10, 8 << 20
	if l.BytesPerSecond == 0 {
		return largest
	}
	return int32(min(largest, max(smallest, l.BytesPerSecond/2)))
}

// throttle holds the token buckets of one link. Each holds a second of its rate.
type throttle struct {
	clock  clock.Clock
	limits *atomic.Pointer[Limits]

	mu            sync.Mutex
	bytes, events *rate.Limiter
	started       time.Duration
}

func newThrottle(c clock.Clock, limits *atomic.Pointer[Limits]) throttle {
	return throttle{clock: c, limits: limits}
}

func (t *throttle) startSlowly() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.started, t.bytes, t.events = t.clock.Elapsed(), nil, nil
}

// wait takes the tokens for a batch, a little at a time: so one larger than a
// bucket passes too, and new limits apply at once. It calls waiting before each sleep.
func (t *throttle) wait(ctx context.Context, bytes, events int, waiting func()) error {
	for bytes > 0 || events > 0 {
		if delay := t.take(&bytes, &events); delay > 0 {
			waiting()
			if err := clock.Sleep(ctx, t.clock, delay); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *throttle) take(bytes, events *int) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	elapsed, limits := t.clock.Elapsed(), t.limits.Load()
	halvings := max(0, slowStartSteps-int((elapsed-t.started)/slowStartStep))
	now := time.Unix(0, int64(elapsed))
	return max(reserve(&t.bytes, now, limits.BytesPerSecond, halvings, bytes), reserve(&t.events, now, limits.EventsPerSecond, halvings, events))
}

// reserve takes up to a tenth of a second's worth of what is owed, and returns the wait for it.
func reserve(bucket **rate.Limiter, now time.Time, limit int64, halvings int, owed *int) time.Duration {
	if limit == 0 || *owed == 0 {
		*owed = 0
		return 0
	}
	perSecond := int(max(1, limit>>halvings))
	if *bucket == nil {
		*bucket = rate.NewLimiter(rate.Limit(perSecond), perSecond)
	} else if (*bucket).Burst() != perSecond {
		(*bucket).SetLimitAt(now, rate.Limit(perSecond))
		(*bucket).SetBurstAt(now, perSecond)
	}
	n := min(*owed, max(1, perSecond/10))
	*owed -= n
	return (*bucket).ReserveN(now, n).DelayFrom(now)
}
