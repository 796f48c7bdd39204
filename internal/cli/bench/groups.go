package bench

import (
	"context"
	"fmt"
	"sync"
	"time"

	"replicator/client"
	"replicator/internal/event"
)

const groupWorkers = 8

// groups times the workers of one group, which take and acknowledge all that the regions have published.
var groups = workload{name: "groups", events: 500_000, headline: "events_per_sec", peerArgs: floodPeer, drive: shareAmongWorkers}

func shareAmongWorkers(ctx context.Context, m mesh, o Options) (Figures, error) {
	loading := o
	loading.Profile = ""
	if _, err := flood(ctx, m, loading, anyUser, m.awaitSettled); err != nil {
		return nil, err
	}
	c, g := m[0].client, client.GroupRef{Stream: usageStream, Name: "workers"}
	if _, err := c.SetGroup(ctx, g, client.GroupSettings{}); err != nil {
		return nil, err
	}
	done := &acknowledged{ids: make(map[string]bool, o.Events), want: o.Events}
	_, took, err := m.timed(ctx, o.Profile, func() error {
		return together(ctx, groupWorkers, func(ctx context.Context, _ int) error { return takeAndAcknowledge(ctx, c, g, done) })
	})
	if err != nil {
		return nil, err
	}
	left, err := c.Receive(ctx, g, 0, 0)
	if err == nil && len(left) > 0 {
		err = fmt.Errorf("the group delivers more than the %d events that were published", o.Events)
	}
	return Figures{
		"seconds":          took.Seconds(),
		"events_per_sec":   float64(o.Events) / took.Seconds(),
		"micros_per_event": took.Seconds() * 1e6 / float64(o.Events),
	}, err
}

// takeAndAcknowledge is one worker, with the default limit of a receive.
func takeAndAcknowledge(ctx context.Context, c *client.Client, g client.GroupRef, done *acknowledged) error {
	for !done.isAll() {
		got, err := c.Receive(ctx, g, 0, 10*time.Millisecond)
		if err != nil {
			return err
		}
		receipts := make([]string, len(got))
		for i, d := range got {
			receipts[i] = d.Receipt
		}
		expired, err := c.Ack(ctx, g, receipts...)
		if err != nil {
			return err
		}
		if len(expired) > 0 {
			return fmt.Errorf("%d leases ran out before they were acknowledged", len(expired))
		}
		if err := done.add(got); err != nil {
			return err
		}
	}
	return nil
}

// acknowledged has the ids of the events that the workers have finished.
type acknowledged struct {
	mu   sync.Mutex
	ids  map[string]bool
	want int
}

func (a *acknowledged) add(deliveries []client.Delivery) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, d := range deliveries {
		id := string(event.View(d.Event).ID())
		if a.ids[id] {
			return fmt.Errorf("event %s was acknowledged twice", id)
		}
		a.ids[id] = true
	}
	return nil
}

func (a *acknowledged) isAll() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.ids) >= a.want
}
