package bench

import (
	"context"
	"time"
)

// restart is throughput, after which a region is killed and started, and then stopped and started.
var restart = workload{
	name: "restart", events: 1_000_000, headline: "ready_after_kill_seconds", oneNode: true,
	drive: func(ctx context.Context, m mesh, o Options) (Figures, error) {
		f, err := flood(ctx, m, o, anyUser, m.awaitSettled)
		if err == nil {
			err = m.timeRestarts(ctx, f, o)
		}
		if err != nil {
			return nil, err
		}
		return f, m.awaitSettled(ctx, o.Events)
	},
}

// catchUp loads the mesh while a region is away, so that nothing settles. It times
// restarts under that backlog, and then the region's return, which only its links hold back.
var catchUp = workload{name: "catch-up", events: 1_000_000, headline: "link_mib_per_sec", oneNode: true, stopsOne: true, drive: timeReturn}

func timeReturn(ctx context.Context, m mesh, o Options) (Figures, error) {
	away := m[len(m)-1]
	if err := away.halt(); err != nil {
		return nil, err
	}
	others := m.running()
	f, err := flood(ctx, others, o, anyUser, others.awaitUnsettled)
	if err == nil {
		err = others.timeRestarts(ctx, f, o)
	}
	if err != nil {
		return nil, err
	}
	f["backlog_heap_mb"] = f["max_heap_mb"]

	if _, err := away.resume(ctx); err != nil {
		return nil, err
	}
	began := time.Now()
	if err := (mesh{away}).awaitSettled(ctx, o.Events); err != nil {
		return nil, err
	}
	f["catch_up_seconds"] = time.Since(began).Seconds()
	status, err := away.client.Status(ctx)
	if err != nil {
		return nil, err
	}
	var pulled float64
	for _, peer := range status.Peers {
		pulled += float64(peer.ReceivedBytes)
	}
	f["link_mib_per_sec"] = pulled / mib / float64(len(others)) / f["catch_up_seconds"]
	f["link_bytes_per_event"] = pulled / float64(o.Events)
	return f, m.awaitSettled(ctx, o.Events)
}

// timeRestarts kills first, since straight after a load the checkpoints are furthest behind.
func (m mesh) timeRestarts(ctx context.Context, f Figures, o Options) error {
	r := m[0]
	for _, end := range []struct {
		figure string
		do     func() error
	}{{"ready_after_kill_seconds", r.kill}, {"ready_after_stop_seconds", r.halt}} {
		if err := m.addLiveCosts(ctx, f, o.Events); err != nil {
			return err
		}
		if err := end.do(); err != nil {
			return err
		}
		took, err := r.resume(ctx)
		if err != nil {
			return err
		}
		f[end.figure] = took.Seconds()
	}
	return r.addMemory(ctx, f)
}
