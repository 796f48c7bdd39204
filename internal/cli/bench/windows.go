package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"replicator/client"
)

const (
	windowRule  = "usage"
	windowReads = 200
)

func windowRules(timing string) string {
	return fmt.Sprintf("windows: {%s: {stream: %s, %s, aggregates: {events: count, quantity: sum(data.quantity)}}}", windowRule, usageStream, timing)
}

var minuteRules = windowRules("tumbling: 1m, out_of_order: 5s")

// windows is throughput under a tumbling sum. The peer sums nothing, so it has less to do.
var windows = workload{
	name: "windows", events: 1_000_000, headline: "events_per_sec", rules: minuteRules, peerArgs: floodPeer,
	drive: func(ctx context.Context, m mesh, o Options) (Figures, error) {
		f, err := flood(ctx, m, o, anyUser, m.awaitSettled)
		if err != nil {
			return nil, err
		}
		_, err = m.checkTotals(ctx, o, f)
		return f, err
	},
}

// openWindows gives each key a window that the watermark does not reach during the run.
var openWindows = workload{
	name: "windows-open", events: 1_000_000, headline: "max_heap_mb", rules: windowRules("tumbling: 1d, out_of_order: 1d"),
	drive: func(ctx context.Context, m mesh, o Options) (Figures, error) {
		f, err := flood(ctx, m, o, o.key, m.awaitSettled)
		if err != nil {
			return nil, err
		}
		for _, r := range m {
			live, err := r.liveHeap(ctx)
			if err != nil {
				return nil, err
			}
			f["live_heap_mb"] = max(f["live_heap_mb"], live/mib)
		}
		totals, err := m.checkTotals(ctx, o, f)
		if want := min(o.Keys, o.Events); err == nil && totals.open < want {
			err = fmt.Errorf("only %d windows are open, not %d", totals.open, want)
		}
		f["open_windows"] = float64(totals.open)
		return f, err
	},
}

// These read windows over a backlog that cannot settle, spread over many keys or all on one.
var (
	unsettledWindows = windowBacklog("windows-unsettled", subjects)
	hotWindows       = windowBacklog("windows-hot", 1)
)

func windowBacklog(name string, keys int) workload {
	drive := func(ctx context.Context, m mesh, o Options) (Figures, error) {
		if err := m[len(m)-1].halt(); err != nil {
			return nil, err
		}
		m, o.Keys = m.running(), min(keys, o.Events)
		f, err := flood(ctx, m, o, o.key, m.awaitUnsettled)
		if err != nil {
			return nil, err
		}
		took := make([]float64, windowReads)
		for i := range took {
			r, n, began := m[i%len(m)], rand.N(o.Keys), time.Now()
			got, err := r.addUpWindows(ctx, []string{o.key(n)})
			if err != nil {
				return nil, err
			}
			took[i] = time.Since(began).Seconds() * 1000
			if want := (o.Events - n + o.Keys - 1) / o.Keys; got.events != want || got.settled > 0 {
				return nil, fmt.Errorf("%s counts %d events for key %s, with %d results settled; want %d, with none", r.name, got.events, o.key(n), got.settled, want)
			}
		}
		f["first_read_ms"], f["read_p50_ms"], f["read_p99_ms"] = took[0], percentile(took, 50), percentile(took, 99)
		return f, nil
	}
	return workload{name: name, events: 1_000_000, headline: "read_p99_ms", rules: minuteRules, stopsOne: true, drive: drive}
}

// windowTotals sums the values of some results, and counts those in each condition.
type windowTotals struct{ events, quantity, open, settled int }

func (r *region) addUpWindows(ctx context.Context, key []string) (t windowTotals, err error) {
	for result, err := range r.client.AllWindows(ctx, windowRule, client.WindowsQuery{Key: key, Limit: 10_000}) {
		if err != nil {
			return t, err
		}
		for name, total := range map[string]*int{"events": &t.events, "quantity": &t.quantity} {
			text, _ := result.Values.Get(name)
			n, err := strconv.Atoi(text)
			if err != nil {
				return t, fmt.Errorf("%s gave the values %s: %w", r.name, result.Values, err)
			}
			*total += n
		}
		if result.State == client.WindowOpen {
			t.open++
		}
		if result.Settled {
			t.settled++
		}
	}
	return t, nil
}

// checkTotals fails unless each region's windows add up to what flood published.
func (m mesh) checkTotals(ctx context.Context, o Options, f Figures) (t windowTotals, err error) {
	for _, r := range m {
		t, err = r.addUpWindows(ctx, nil)
		if err != nil {
			return t, err
		}
		if want := int(f["quantity"]); t.events != o.Events || t.quantity != want {
			return t, fmt.Errorf("the windows of %s hold %d events and sum to %d, not %d and %d", r.name, t.events, t.quantity, o.Events, want)
		}
	}
	return t, nil
}
