package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"
)

// topics is one broker, reached straight through its client library.
type topics interface {
	// create returns a function that removes the topic, as far as the protocol allows.
	create(ctx context.Context, topic string) (remove func(), err error)
	// fill returns once the broker has stored n messages.
	fill(ctx context.Context, topic string, n int, next func(i int) (key string, payload []byte)) error
	// read gives each payload to take, until it returns true or an error.
	read(ctx context.Context, topic string, take func(payload []byte) (bool, error)) error
	// copy is the peer: it consumes, produces, waits for the broker, and commits, until n messages are through.
	copy(ctx context.Context, topic string, to topics, toTopic string, n int) error
	close()
}

// A transfer moves a topic that was filled beforehand to another broker.
type transfer struct {
	from, to topics
	in, out  string
	arrivals *arrivals
}

// runTransfers alternates between a mesh and a plain copier. The clock runs from the
// start of either until a consumer of the second broker has had every message once.
func runTransfers(ctx context.Context, w workload, o Options, dir string) (Report, error) {
	from, err := w.dial(o.From)
	if err != nil {
		return Report{}, fmt.Errorf("--from: %w", err)
	}
	defer from.close()
	to, err := w.dial(o.To)
	if err != nil {
		return Report{}, fmt.Errorf("--to: %w", err)
	}
	defer to.close()

	movers := []struct {
		name string
		move func(context.Context, transfer) (Figures, error)
		runs []Figures
	}{
		{name: "replicator", move: func(ctx context.Context, t transfer) (Figures, error) { return t.byMesh(ctx, w, o, dir) }},
		{name: "copier", move: func(ctx context.Context, t transfer) (Figures, error) { return t.byCopier(ctx, o.Events) }},
	}
	for run := 1; run <= o.Runs; run++ {
		for i, m := range movers {
			figures, err := timeTransfer(ctx, o, from, to, m.move)
			if err != nil {
				return Report{}, fmt.Errorf("run %d of the %s: %w", run, m.name, err)
			}
			movers[i].runs = append(m.runs, figures)
			fmt.Fprintf(o.Progress, "run %d of %d: %-10s %s %s\n", run, o.Runs, m.name, w.headline, format(figures[w.headline]))
		}
	}
	return newReport(o, movers[0].runs, movers[1].runs), nil
}

func timeTransfer(ctx context.Context, o Options, from, to topics, move func(context.Context, transfer) (Figures, error)) (Figures, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, o.Timeout, errors.New("the run passed its --timeout"))
	defer cancel()
	name := "replicator-bench-" + strings.ToLower(rand.Text()[:10])
	t := transfer{from, to, name + "-in", name + "-out", newArrivals(o.Events, o.EventSize)}
	removeIn, err := from.create(ctx, t.in)
	if err != nil {
		return nil, fmt.Errorf("making a topic at --from %s: %w", o.From, err)
	}
	defer removeIn()
	removeOut, err := to.create(ctx, t.out)
	if err != nil {
		return nil, fmt.Errorf("making a topic at --to %s: %w", o.To, err)
	}
	defer removeOut()
	if err := from.fill(ctx, t.in, o.Events, newGenerator("", o.EventSize).message); err != nil {
		return nil, fmt.Errorf("filling %s: %w", t.in, err)
	}

	began := time.Now()
	figures, err := move(ctx, t)
	if err != nil {
		return nil, fmt.Errorf("with %d of %d messages through: %w", t.arrivals.count, o.Events, err)
	}
	figures["events"] = float64(o.Events)
	figures["seconds"] = t.arrivals.last.Sub(began).Seconds()
	figures["first_seconds"] = t.arrivals.first.Sub(began).Seconds()
	figures["events_per_sec"] = figures["events"] / figures["seconds"]
	return figures, nil
}

// byMesh has a source in the first region, and a sink in the last.
func (t transfer) byMesh(ctx context.Context, w workload, o Options, dir string) (Figures, error) {
	section := map[string]string{"kafka": "kafka:\n  brokers: [%q]\n", "pulsar": "pulsar:\n  url: %q\n"}[w.name] + "  %s: [{topic: %s, stream: " + usageStream + "}]\n"
	o.brokerKeys = map[string]string{
		regionName(1):         fmt.Sprintf(section, o.From, "sources", t.in),
		regionName(o.Regions): fmt.Sprintf(section, o.To, "sinks", t.out),
	}
	w.drive = func(ctx context.Context, m mesh, o Options) (Figures, error) {
		if _, _, err := m.timed(ctx, o.Profile, func() error { return t.to.read(ctx, t.out, t.arrivals.take) }); err != nil {
			return nil, err
		}
		return Figures{}, m.awaitSettled(ctx, o.Events)
	}
	return runOnce(ctx, w, o, dir)
}

func (t transfer) byCopier(ctx context.Context, n int) (Figures, error) {
	return Figures{}, together(ctx, 2, func(ctx context.Context, i int) error {
		if i == 0 {
			return t.from.copy(ctx, t.in, t.to, t.out, n)
		}
		return t.to.read(ctx, t.out, t.arrivals.take)
	})
}
