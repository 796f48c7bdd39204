package bench

import (
	"context"
	"time"
)

// idle measures the CPU that a server takes once its load has settled.
var idle = workload{name: "idle", events: 100_000, headline: "idle_core_percent", unwatched: true, drive: watchIdle}

func watchIdle(ctx context.Context, m mesh, o Options) (Figures, error) {
	profiles := o.Profile
	o.Profile = ""
	if _, err := flood(ctx, m, o, anyUser, m.awaitSettled); err != nil {
		return nil, err
	}
	// The checkpoints and merges that follow a load are not idle work.
	if err := sleep(ctx, o.IdleFor/2); err != nil {
		return nil, err
	}
	nodes := m.everyNode()
	used := make([]float64, len(nodes))
	count := func(sign float64) error {
		return together(ctx, len(nodes), func(ctx context.Context, i int) error {
			seconds, err := nodes[i].cpuSoFar(ctx)
			used[i] += sign * seconds
			return err
		})
	}
	var took time.Duration
	_, _, err := m.timed(ctx, profiles, func() error {
		if err := count(-1); err != nil {
			return err
		}
		began := time.Now()
		if err := sleep(ctx, o.IdleFor); err != nil {
			return err
		}
		took = time.Since(began)
		return count(1)
	})
	if err != nil {
		return nil, err
	}
	f := Figures{"seconds": took.Seconds()}
	for _, seconds := range used {
		f["idle_core_percent"] = max(f["idle_core_percent"], 100*seconds/took.Seconds())
	}
	return f, nil
}
