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

// The bounds of a window.
const (
	minWindow = 64 << 10
	maxWindow = 8 << 20
)

// Limits bounds what is pulled over one connection. Zero or less is no limit.
type Limits struct {
	BytesPerSecond, EventsPerSecond int64
}

// Window is how many bytes a server may send before the client has taken them, from 64 KiB
// to 8 MiB. It covers a round trip of half a second at the limit, and no more, so that
// the wire keeps to the limit too.
func (l Limits) Window() int32 {
	if l.BytesPerSecond <= 0 {
		return maxWindow
	}
	return int32(min(maxWindow, max(minWindow, l.BytesPerSecond/2)))
}

// Throttle holds the token buckets of one connection. Each holds a second of its rate.
type Throttle struct {
	bytes, events *rate.Limiter
	started       time.Duration
}

// NewThrottle begins a slow start, at an eighth of the limits, which reaches them in 1.5 s.
// Here and in Pay, now is the reading of any one monotonic clock.
func NewThrottle(now time.Duration) *Throttle { return &Throttle{started: now} }

// Debt is the tokens that a batch has yet to take. It begins as the size of the batch.
type Debt struct {
	Bytes, Events int
	until         time.Duration
}

// Pay takes tokens for a debt, and returns how long to wait before calling again, or zero
// once the debt is paid. It takes a little at a time, so that a batch that is larger than
// a bucket passes too, and new limits apply at once.
func (t *Throttle) Pay(d *Debt, limits Limits, now time.Duration) time.Duration {
	halvings := max(0, slowStartSteps-int((now-t.started)/slowStartStep))
	for at := time.Unix(0, int64(now)); d.until <= now && (d.Bytes > 0 || d.Events > 0); {
		forBytes := reserve(&t.bytes, at, limits.BytesPerSecond, halvings, &d.Bytes)
		forEvents := reserve(&t.events, at, limits.EventsPerSecond, halvings, &d.Events)
		d.until = now + max(forBytes, forEvents)
	}
	return max(0, d.until-now)
}

// reserve takes up to a tenth of a second's worth of what is owed, and returns the wait for it.
func reserve(bucket **rate.Limiter, now time.Time, limit int64, halvings int, owed *int) time.Duration {
	if limit <= 0 || *owed <= 0 {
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
