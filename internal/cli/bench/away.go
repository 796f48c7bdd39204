package bench

import (
	"context"
	"slices"
	"time"

	"replicator/client"
)

// The away workload's defaults for Options.SuspendAfter and Options.Limit.
const (
	awaySuspendAfter = 2 * time.Second
	awayLimit        = 10 << 20
)

// away loads a region that is cut off and suspended. While that backlog comes in, it times the others' new events.
var away = workload{name: "away", events: 1_000_000, headline: "present_settle_p99_ms", suspends: true, drive: timeBacklog}

func timeBacklog(ctx context.Context, m mesh, o Options) (Figures, error) {
	absent, present := m[len(m)-1], m[:len(m)-1]
	if err := present.toward(absent, o.proxy.Partition); err != nil {
		return nil, err
	}
	if err := present.awaitAway(ctx, absent.name); err != nil {
		return nil, err
	}
	load := o
	load.Profile = ""
	if _, err := flood(ctx, mesh{absent}, load, anyUser, mesh{absent}.awaitUnsettled); err != nil {
		return nil, err
	}

	var waits []float64
	_, took, err := m.timed(ctx, o.Profile, func() (err error) {
		if err := present.toward(absent, o.proxy.Heal); err != nil {
			return err
		}
		waits, err = present.probeUntil(ctx, o, func(ctx context.Context) error { return present.awaitLate(ctx, absent.name, o.Events) })
		return err
	})
	if err != nil {
		return nil, err
	}
	f := Figures{
		"catch_up_seconds": took.Seconds(), "events_per_sec": float64(o.Events) / took.Seconds(), "probes": float64(len(waits)),
		"present_settle_p50_ms": percentile(waits, 50), "present_settle_p99_ms": percentile(waits, 99), "present_settle_max_ms": slices.Max(waits),
	}
	for _, r := range present {
		f["link_mib_per_sec"] += float64(o.proxy.Downloaded(r.name, absent.name)) / mib / float64(len(present)) / took.Seconds()
	}
	f["link_limit_mib_per_sec"] = float64(o.Limit) / mib
	settledAt := time.Now()
	if err := m.awaitAway(ctx); err != nil {
		return nil, err
	}
	f["readmit_seconds"] = time.Since(settledAt).Seconds()
	return f, m.awaitSettled(ctx, o.Events+len(waits))
}

// toward applies a change of the network between each region and another.
func (m mesh) toward(other *region, change func(a, b string) error) error {
	for _, r := range m {
		if err := change(r.name, other.name); err != nil {
			return err
		}
	}
	return nil
}

// awaitAway returns once each region has just these members away.
func (m mesh) awaitAway(ctx context.Context, names ...string) error {
	return m.await(ctx, func(r *region) (bool, error) {
		status, err := r.client.Status(ctx)
		return slices.Equal(status.Away, names), err
	})
}

// awaitLate returns once each region has settled that many late events of a member.
func (m mesh) awaitLate(ctx context.Context, name string, events int) error {
	return m.await(ctx, func(r *region) (bool, error) {
		// Asking less often leaves the CPU to the backlog.
		if err := sleep(ctx, 10*pollPeriod); err != nil {
			return false, err
		}
		status, err := r.client.Status(ctx)
		return slices.ContainsFunc(status.Absences, func(a client.Absence) bool { return a.Region == name && a.LateEvents >= uint64(events) }), err
	})
}
