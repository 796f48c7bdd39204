package bench

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	hotKey = "hot"
	// hotEvery sends one write in so many to the hot key. It is a prime, so that every region has a part in them.
	hotEvery = 101
	keyReads = 2000
)

// unsettled reads keys over a backlog that cannot settle, because a region is away.
var unsettled = workload{name: "unsettled", events: 1_000_000, headline: "read_p99_ms", rules: keyedRules, stopsOne: true, drive: readBacklog}

func readBacklog(ctx context.Context, m mesh, o Options) (Figures, error) {
	if err := m[len(m)-1].halt(); err != nil {
		return nil, err
	}
	m = m.running()
	subject := func(n int) string {
		if n%hotEvery == 0 {
			return hotKey
		}
		return o.key(n)
	}
	f, err := flood(ctx, m, o, subject, m.awaitUnsettled)
	if err != nil {
		return nil, err
	}
	random, err := m.timeReads(ctx, func() string { return o.key(coldEvent(o.Events)) })
	if err != nil {
		return nil, err
	}
	hot, err := m.timeReads(ctx, func() string { return hotKey })
	if err != nil {
		return nil, err
	}
	// A first read does work that later ones reuse, which no percentile would show.
	f["first_read_ms"], f["read_p50_ms"], f["read_p99_ms"] = random[0], percentile(random, 50), percentile(random, 99)
	f["hot_first_ms"], f["hot_p50_ms"], f["hot_p99_ms"] = hot[0], percentile(hot, 50), percentile(hot, 99)
	f["hot_writes"] = float64((o.Events + hotEvery - 1) / hotEvery)
	return f, nil
}

// coldEvent picks an event that did not go to the hot key.
func coldEvent(events int) int {
	for {
		if n := rand.N(events); n%hotEvery != 0 {
			return n
		}
	}
}

// timeReads returns the milliseconds of reads made one at a time, in each region in turn.
func (m mesh) timeReads(ctx context.Context, next func() string) ([]float64, error) {
	took := make([]float64, keyReads)
	for i := range took {
		key, began := next(), time.Now()
		if err := m[i%len(m)].readKey(ctx, key, false); err != nil {
			return nil, err
		}
		took[i] = time.Since(began).Seconds() * 1000
	}
	return took, nil
}
