package transport

import (
	"testing"
	"time"
)

type paced struct {
	*Throttle
	limits Limits
	now    time.Duration
}

func startThrottle(l Limits) *paced { return &paced{Throttle: NewThrottle(0), limits: l} }

// wantWait passes equal batches, and checks how long that takes.
func wantWait(t *testing.T, p *paced, batches, bytes, events int, least, most time.Duration) {
	t.Helper()
	began := p.now
	for range batches {
		debt := Debt{Bytes: bytes, Events: events}
		for wait := time.Duration(1); wait > 0; p.now += wait {
			wait = p.Pay(&debt, p.limits, p.now)
		}
	}
	if took := p.now - began; took < least || took > most {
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
			p := startThrottle(Limits{BytesPerSecond: 10_000, EventsPerSecond: 100})
			wantWait(t, p, c.batches, c.bytes, c.events, 100*time.Second, 102*time.Second)
		})
	}
}

func TestEachConnectionStartsSlowly(t *testing.T) {
	p := startThrottle(Limits{BytesPerSecond: 8000})
	for range 2 {
		wantWait(t, p, 10, 100, 1, 0, 0)
		wantWait(t, p, 4, 100, 1, 399*time.Millisecond, 401*time.Millisecond)
		p.now += 2600 * time.Millisecond
		wantWait(t, p, 80, 100, 1, 0, time.Second)
		p.Throttle = NewThrottle(p.now)
	}
}

func TestABucketHoldsOneSecond(t *testing.T) {
	p := startThrottle(Limits{EventsPerSecond: 100})
	p.now += time.Hour
	wantWait(t, p, 1, 1, 100, 0, 0)
	wantWait(t, p, 1, 1, 100, 999*time.Millisecond, 1001*time.Millisecond)
}

func TestAWaitFollowsNewLimits(t *testing.T) {
	p, debt := startThrottle(Limits{BytesPerSecond: 100}), Debt{Bytes: 1 << 20, Events: 1}
	for wait := time.Duration(1); wait > 0; p.now += wait {
		if p.now >= 5*time.Second {
			p.limits = Limits{}
		}
		wait = p.Pay(&debt, p.limits, p.now)
	}
	if p.now < 5*time.Second || p.now > 5200*time.Millisecond {
		t.Errorf("the batch passed after %s, want just after the limit was lifted at 5s", p.now)
	}
}

func TestBackoffDoublesWithJitterUpToItsLimit(t *testing.T) {
	var short, long Backoff
	for _, span := range []time.Duration{50, 100, 200, 400, 800, 1600, 3000, 3000} {
		span *= time.Millisecond
		if least, most := short.Next(0), long.Next(uint64(span/2-1)); least != span/2 || most != span-1 {
			t.Errorf("got pauses from %s to %s, want from %s to just under %s", least, most, span/2, span)
		}
	}
}
