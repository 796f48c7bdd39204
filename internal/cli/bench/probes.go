package bench

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"

	"replicator/client"
)

const (
	probeEvery  = 10 * time.Millisecond
	probeStream = "new"
)

// probeUntil publishes single events to the regions in turn until wait returns, and gives the milliseconds until
// each had settled in all of them. It does not wait for answers, so a stall counts against every event that falls in it.
func (m mesh) probeUntil(ctx context.Context, o Options, wait func(context.Context) error) (waits []float64, _ error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var mu sync.Mutex
	var flying sync.WaitGroup
	done := make(chan struct{})
	flying.Go(func() {
		defer close(done)
		if err := wait(ctx); err != nil {
			fail(err)
		}
	})
	g, start := newGenerator(probeStream, o.EventSize), time.Now()
	for n, over := 0, false; !over; n++ {
		due := start.Add(time.Duration(n) * probeEvery)
		b, _ := g.body(1)
		flying.Go(func() {
			if err := m.settleOne(ctx, m[n%len(m)], b); err != nil {
				fail(err)
			}
			mu.Lock()
			defer mu.Unlock()
			waits = append(waits, time.Since(due).Seconds()*1000)
		})
		select {
		case <-done:
			over = true
		case <-time.After(time.Until(due.Add(probeEvery))):
		}
	}
	flying.Wait()
	return waits, context.Cause(ctx)
}

// settleOne publishes in one region, and returns once every region has settled that.
func (m mesh) settleOne(ctx context.Context, in *region, b body) error {
	answer, err := in.fetch(ctx, http.MethodPost, in.eventsURL(probeStream), b.text)
	if err != nil {
		return err
	}
	var receipt client.Receipt
	if err := json.Unmarshal(answer, &receipt); err != nil {
		return err
	}
	return m.await(ctx, func(r *region) (bool, error) {
		_, err := r.client.Read(ctx, probeStream, client.Query{After: receipt.Cursor, Settled: true, Limit: 1})
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusGatewayTimeout {
			return false, nil
		}
		return true, err
	})
}
