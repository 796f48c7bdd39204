package transport

import (
	"time"

	"golang.org/x/time/rate"
)

// A new connection starts at an eighth of its limits, and doubles them three times.
const (
	slowStartSteps = 3
	slowStartStep  = 500 * time.Millisecond
)

// Limits bounds what a region pulls from each peer. Zero is no limit.
type Limits struct {
	BytesPerSecond, EventsPerSecond int64
}

// Window is how many bytes a peer may send before this region has taken them.
// It covers a round trip of half a second at the limit, and no more, so that
// the wire keeps to the limit too.
func (l Limits) Window() int32 {
	const smallest, largest = 64 << 10, 8 << 20
	if l.BytesPerSecond == 0 {
		return largest
	}
	return int32(min(largest, max(smallest, l.BytesPerSecond/2)))
}

// Throttle holds the token buckets of one connection. Each holds a second of its rate.
type Throttle struct {
	bytes, events *rate.Limiter
	started       time.Duration
}

// NewThrottle begins a slow start. Its times are those of any steady clock.
func NewThrottle(now time.Duration) *Throttle { return &Throttle{started: now} }

// Debt is the tokens that a batch has yet to take.
type Debt struct {
	Bytes, Events int
	until         time.Duration
}

// Pay takes tokens a little at a time: so a batch that is larger than a bucket
// passes too, and new limits apply at once. It returns how long to wait before
// calling again, or zero once the debt is paid.
func (t *Throttle) Pay(d *Debt, limits Limits, now time.Duration) time.Duration {
	halvings := max(0, slowStartSteps-int((now-t.started)/slowStartStep))
	for at := time.Unix(0, int64(now)); d.until <= now && d.Bytes+d.Events > 0; {
		d.until = now + max(reserve(&t.bytes, at, limits.BytesPerSecond, halvings, &d.Bytes), reserve(&t.events, at, limits.EventsPerSecond, halvings, &d.Events))
	}
	return max(0, d.until-now)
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
