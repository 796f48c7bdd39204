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
	name: "latency", events: 10 * latencyRate, headline: "ack_p50_ms",
	drive: func(ctx context.Context, m mesh, o Options) (Figures, error) {
		return trickle(ctx, m, o, "remote", "live", func(origin int) mesh { return mesh{m[(origin+1)%len(m)]} })
	},
	peerArgs: func(Options) []string { return []string{"-mode", "latency", "-sync", "always"} },
}

// settling is latency with a reader of the settled order in every region. The slowest reader counts.
var settling = workload{
	name: "settling", events: 10 * latencyRate, headline: "settle_p99_ms",
	drive: func(ctx context.Context, m mesh, o Options) (Figures, error) {
		return trickle(ctx, m, o, "settle", "settled", func(int) mesh { return m })
	},
}

// probe records when one event was sent, acknowledged and read.
type probe struct {
	body        body
	id          string
	sent, acked time.Time
	// seen has a time for each reader.
	seen []time.Time
}

// trickle gives each region a stream of its own, which its readers follow in the given
// order. The time until the last of them has an event is reported under the name figure.
func trickle(ctx context.Context, m mesh, o Options, figure, order string, readers func(origin int) mesh) (Figures, error) {
	probes := make([][]probe, len(m))
	var start time.Time
	var tasks []func(context.Context) error
	for i, r := range m {
		g := newGenerator(r.name, o.EventSize)
		probes[i] = make([]probe, m.share(o.Events, i))
		for k := range probes[i] {
			p := &probes[i][k]
			p.body, p.id = g.body(1)
			p.seen = make([]time.Time, len(readers(i)))
		}
		for reader, at := range readers(i) {
			feed, err := at.follow(ctx, r.name, order)
			if err != nil {
				return nil, err
			}
			defer feed.Close()
			tasks = append(tasks, func(ctx context.Context) error {
				defer context.AfterFunc(ctx, func() { feed.Close() })()
				return watch(feed, probes[i], reader)
			})
		}
		tasks = append(tasks, func(ctx context.Context) error {
			for k := range probes[i] {
				p, due := &probes[i][k], start.Add(time.Duration(k*len(m)+i)*time.Second/latencyRate)
				time.Sleep(time.Until(due))
				p.sent = time.Now()
				if err := r.publish(ctx, r.name, p.body); err != nil {
					return err
				}
				p.acked = time.Now()
			}
			return nil
		})
	}

	_, took, err := m.timed(ctx, o.Profile, func() error {
		start = time.Now()
		return together(ctx, len(tasks), func(ctx context.Context, i int) error { return tasks[i](ctx) })
	})
	if err != nil {
		return nil, err
	}

	var ack, remote []float64
	for _, p := range slices.Concat(probes...) {
		ack = append(ack, p.acked.Sub(p.sent).Seconds()*1000)
		remote = append(remote, slices.MaxFunc(p.seen, time.Time.Compare).Sub(p.sent).Seconds()*1000)
	}
	return Figures{
		"events_per_sec": float64(o.Events) / took.Seconds(),
		"ack_p50_ms":     percentile(ack, 50), "ack_p99_ms": percentile(ack, 99),
		figure + "_p50_ms": percentile(remote, 50), figure + "_p99_ms": percentile(remote, 99),
	}, m.awaitSettled(ctx, o.Events)
}

func (r *region) follow(ctx context.Context, stream, order string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.eventsURL(stream)+"?order="+order, nil)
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
func watch(feed io.Reader, probes []probe, reader int) error {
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
		probes[next].seen[reader] = time.Now()
		var event struct{ ID string }
		if json.Unmarshal(data, &event) != nil || event.ID != probes[next].id {
			return fmt.Errorf("a reader expected event %s, and got %.200s", probes[next].id, data)
		}
		next++
	}
	return nil
}
