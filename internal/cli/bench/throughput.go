package bench

import (
	"context"
	"strconv"
	"time"
)

const usageStream = "usage"

// throughput publishes in every region as fast as they take it.
var throughput = workload{
	name: "throughput", events: 1_000_000, headline: "events_per_sec", peerArgs: floodPeer,
	drive: func(ctx context.Context, m mesh, o Options) (Figures, error) {
		return flood(ctx, m, o, anyUser, m.awaitSettled)
	},
}

func floodPeer(o Options) []string { return []string{"-events", strconv.Itoa(o.NATSEvents)} }

// flood times from the first publish until arrived returns. The events are
// numbered from 0 for subject, and dealt to the regions in turn.
func flood(ctx context.Context, m mesh, o Options, subject func(n int) string, arrived func(ctx context.Context, events int) error) (Figures, error) {
	queues, quantity := make([]chan body, len(m)), 0
	for i, r := range m {
		g, share := newGenerator(r.name, o.EventSize), m.share(o.Events, i)
		n := i - len(m)
		g.subject = func() string {
			n += len(m)
			return subject(n)
		}
		queues[i] = make(chan body, share/o.Batch+1)
		for left := share; left > 0 && ctx.Err() == nil; left -= o.Batch {
			b, _ := g.body(min(left, o.Batch))
			queues[i] <- b
		}
		close(queues[i])
		quantity += g.quantity
	}

	var published time.Time
	began, took, err := m.timed(ctx, o.Profile, func() error {
		err := together(ctx, len(m)*o.Publishers, func(ctx context.Context, i int) error {
			for b := range queues[i%len(m)] {
				if err := m[i%len(m)].publish(ctx, usageStream, b); err != nil {
					return err
				}
			}
			return nil
		})
		published = time.Now()
		if err != nil {
			return err
		}
		return arrived(ctx, o.Events)
	})
	return Figures{
		"seconds":          took.Seconds(),
		"publish_seconds":  published.Sub(began).Seconds(),
		"events_per_sec":   float64(o.Events) / took.Seconds(),
		"micros_per_event": took.Seconds() * 1e6 / float64(o.Events),
		"mib_per_sec":      float64(o.Events*o.EventSize) / mib / took.Seconds(),
		"payload_bytes":    float64(o.EventSize),
		"quantity":         float64(quantity),
	}, err
}
