package bench

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	"replicator/client"
)

const sagaName = "checkout"

// sagas completes two-step sagas. The first step runs in the saga's home, and the
// second in the second region, so most instances cross a link and back.
var sagas = workload{name: "sagas", events: 100_000, headline: "sagas_per_sec", peerArgs: floodPeer, drive: completeSagas}

// waitingSagas has no workers, so every instance waits for its first answer.
var waitingSagas = workload{name: "sagas-waiting", events: 100_000, headline: "max_heap_mb", drive: leaveSagasWaiting}

func (m mesh) applySaga(ctx context.Context) error {
	return m.applyRules(ctx, fmt.Sprintf(`sagas: {%s: {start: {stream: %s, type: usage}, steps: [
  {name: pay, stream: payments, command: charge, compensation: refund, timeout: 1d},
  {name: stock, stream: stock, command: reserve, compensation: release, timeout: 1d, region: %s}]}}`, sagaName, usageStream, m[1].name))
}

func sagaID(n int) string { return Options{Keys: maxKeys}.key(n) }

func completeSagas(ctx context.Context, m mesh, o Options) (Figures, error) {
	if err := m.applySaga(ctx); err != nil {
		return nil, err
	}
	var (
		workers sync.WaitGroup
		calls   atomic.Int64
	)
	ctx, stop := context.WithCancelCause(ctx)
	defer workers.Wait()
	defer stop(nil)
	work := func(r *region, stream, command string) {
		w := client.Worker{Stream: stream, Region: r.name, OnError: stop, Handlers: map[string]client.Handler{
			command: func(context.Context, client.Command) (any, error) {
				return map[string]string{"receipt": strconv.FormatInt(calls.Add(1), 10)}, nil
			},
		}}
		workers.Go(func() { stop(r.client.Work(ctx, w)) })
	}
	for _, r := range m {
		work(r, "payments", "charge")
	}
	work(m[1], "stock", "reserve")

	f, err := flood(ctx, m, o, sagaID, func(ctx context.Context, events int) error { return m.awaitDecisions(ctx, "saga.completed", events) })
	if err != nil {
		return nil, errors.Join(err, context.Cause(ctx))
	}
	if calls.Load() != 2*int64(o.Events) {
		return nil, fmt.Errorf("the workers got %d commands for %d sagas of two steps", calls.Load(), o.Events)
	}
	f["sagas_per_sec"] = f["events_per_sec"]
	delete(f, "events_per_sec")
	return f, m.checkSagas(ctx, "completed", o.Events)
}

func leaveSagasWaiting(ctx context.Context, m mesh, o Options) (Figures, error) {
	if err := m.applySaga(ctx); err != nil {
		return nil, err
	}
	// One region drives them all, which is the most that it can have to keep.
	home := m[:1]
	f, err := flood(ctx, home, o, sagaID, func(ctx context.Context, events int) error { return home.awaitDecisions(ctx, "saga.running", events) })
	if err != nil {
		return nil, err
	}
	if err := m.checkSagas(ctx, "running", o.Events); err != nil {
		return nil, err
	}
	for _, r := range m {
		live, err := r.liveHeap(ctx)
		if err != nil {
			return nil, err
		}
		f["live_heap_mb"] = max(f["live_heap_mb"], live/mib)
	}
	return f, nil
}

// awaitDecisions returns once each region has made a decision of one type for its share of the instances.
func (m mesh) awaitDecisions(ctx context.Context, decision string, instances int) error {
	return together(ctx, len(m), func(ctx context.Context, i int) error {
		left := m.share(instances, i)
		for page, err := range m[i].client.Follow(ctx, "saga."+sagaName, client.Query{Types: []string{decision}, Home: true, Limit: 10_000}) {
			left -= len(page.Events)
			if err != nil || left <= 0 {
				return err
			}
		}
		return nil
	})
}

// checkSagas waits until every region lists exactly so many instances, all in one state.
func (m mesh) checkSagas(ctx context.Context, state string, want int) error {
	return m.await(ctx, func(r *region) (bool, error) {
		found := 0
		for q, more := (client.SagasQuery{Limit: 10_000}), true; more; more = q.Page != "" {
			page, err := r.client.Sagas(ctx, q)
			if err != nil {
				return false, err
			}
			for _, s := range page.Sagas {
				if s.State == "running" && state != s.State {
					return false, nil // its home's last decision is on its way
				}
				found++
				if s.State != state || found > want {
					return false, fmt.Errorf("%s shows instance %d, %s, as %s; want %d, all %s", r.name, found, s.ID, s.State, want, state)
				}
			}
			q.Page = page.Next
		}
		return found == want, nil
	})
}
