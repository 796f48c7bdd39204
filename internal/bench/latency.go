package bench

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
)

// latencyRate is in events a second, over all regions.
const latencyRate = 1000

// latency publishes single events at a steady rate. The peer syncs every write
// here, since an answer that comes before the disk is not the same promise.
var latency = workload{
	name: "latency", events: 10 * latencyRate, headline: "ack_p50_ms", drive: trickle,
	peerArgs: func(Options) []string { return []string{"-mode", "latency", "-sync", "always"} },
}

// probe is one event's way to the next region.
type probe struct {
	body              body
	id                string
	sent, acked, seen time.Time
}

// trickle gives each region a stream of its own, which a reader in the next region follows.
func trickle(ctx context.Context, m mesh, o Options) (Figures, error) {
	probes, feeds := make([][]probe, len(m)), make([]io.ReadCloser, len(m))
	for i, r := range m {
		g := newGenerator(r.name, o.EventSize)
		probes[i] = make([]probe, m.share(o.Events, i))
		for k := range probes[i] {
			probes[i][k].body, probes[i][k].id = g.body(1)
		}
		var err error
		if feeds[i], err = m[(i+1)%len(m)].follow(ctx, r.name); err != nil {
			return nil, err
		}
		defer feeds[i].Close()
	}

	_, took, err := m.timed(ctx, o.Profile, func() error {
		start := time.Now()
		return together(ctx, 2*len(m), func(ctx context.Context, task int) error {
			i := task / 2
			if task%2 == 1 {
				defer context.AfterFunc(ctx, func() { feeds[i].Close() })()
				return watch(feeds[i], probes[i])
			}
			for k := range probes[i] {
				p, due := &probes[i][k], start.Add(time.Duration(k*len(m)+i)*time.Second/latencyRate)
				time.Sleep(time.Until(due))
				p.sent = time.Now()
				if err := m[i].publish(ctx, m[i].name, p.body); err != nil {
					return err
				}
				p.acked = time.Now()
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}

	var ack, remote []float64
	for _, p := range slices.Concat(probes...) {
		ack, remote = append(ack, p.acked.Sub(p.sent).Seconds()*1000), append(remote, p.seen.Sub(p.sent).Seconds()*1000)
	}
	return Figures{
		"events_per_sec": float64(o.Events) / took.Seconds(),
		"ack_p50_ms":     percentile(ack, 50), "ack_p99_ms": percentile(ack, 99),
		"remote_p50_ms": percentile(remote, 50), "remote_p99_ms": percentile(remote, 99),
	}, m.awaitSettled(ctx, o.Events)
}

func (r *region) follow(ctx context.Context, stream string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.eventsURL(stream), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "text/event-stream")
	resp, err := r.http.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		resp.Body.Close()
		return nil, fmt.Errorf("%s answered a reader with %s", r.name, resp.Status)
	}
	return resp.Body, nil
}

// watch notes when each probe arrives on an event stream. They must come once, and in order.
func watch(feed io.Reader, probes []probe) error {
	lines := bufio.NewScanner(feed)
	lines.Buffer(nil, 2<<20)
	for next := 0; next < len(probes); {
		if !lines.Scan() {
			return errors.Join(errors.New("a reader's event stream ended early"), lines.Err())
		}
		data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		if !ok {
			continue
		}
		probes[next].seen = time.Now()
		var event struct{ ID string }
		if json.Unmarshal(data, &event) != nil || event.ID != probes[next].id {
			return fmt.Errorf("a reader expected event %s, and got %.200s", probes[next].id, data)
		}
		next++
	}
	return nil
}

func percentile(samples []float64, p int) float64 {
	return slices.Sorted(slices.Values(samples))[len(samples)*p/100]
}
