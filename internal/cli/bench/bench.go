// Package bench measures real serve processes on loopback through their public
// API, alternating with a peer when one is given. A run counts only if every
// region ends with all its events settled and the same digest or, where one is
// stopped on purpose, the others hold them all. No process or directory outlives it.
package bench

import (
	"context"
	"errors"
	"fmt"
	"os"

	"replicator/chaos"
)

// A workload is one way to load a fresh mesh.
type workload struct {
	name string
	// events is the default for Options.Events.
	events int
	// rules, if set, are in force in every region before drive is called.
	rules string
	// drive publishes Options.Events events, and checks that they have arrived.
	drive func(context.Context, mesh, Options) (Figures, error)
	// peerArgs make the peer do the same work. Without them, it has no such work.
	peerArgs func(Options) []string
	// headline is the figure that a line of progress shows.
	headline string
	// oneNode refuses clusters, and unwatched turns off the debug port unless a profile is wanted.
	oneNode, unwatched bool
	// stopsOne says that it relies on nothing settling while a region is stopped.
	stopsOne bool
	// suspends says that it cuts a region off, and so needs the proxy, a majority and suspend_after.
	suspends bool
	// dial, if set, makes it a transfer between two brokers, which has no drive of its own.
	dial func(address string) (topics, error)
}

var workloads = []workload{throughput, latency, settling, restart, catchUp, away, idle, keyed, unsettled, windows, openWindows, unsettledWindows, hotWindows, sagas, waitingSagas, groups, kafkaTransfer, pulsarTransfer}

// Workloads lists the names of the workloads.
func Workloads() []string {
	var names []string
	for _, w := range workloads {
		names = append(names, w.name)
	}
	return names
}

// Run runs the benchmark.
func Run(ctx context.Context, o Options) (Report, error) {
	w, err := o.workload()
	if err != nil {
		return Report{}, err
	}
	o = o.withDefaults(w)
	dir, err := os.MkdirTemp(o.Dir, "replicator-bench-")
	if err != nil {
		return Report{}, fmt.Errorf("--dir: %w", err)
	}
	defer os.RemoveAll(dir)
	if w.dial != nil {
		return runTransfers(ctx, w, o, dir)
	}
	if o.TLS {
		return compareTLS(ctx, w, o, dir)
	}
	if o.RoundTrip > 0 {
		return compareDistance(ctx, w, o, dir)
	}
	if o.SuspendAfter > 0 && !w.suspends {
		return compareViews(ctx, w, o, dir)
	}
	var peer string
	if o.NATS != "" {
		peer, err = preparePeer(ctx, o.NATS, dir)
		if err != nil {
			return Report{}, err
		}
	}

	var ours, theirs []Figures
	for run := 1; run <= o.Runs; run++ {
		figures, err := runOnce(ctx, w, o, dir)
		if err != nil {
			return Report{}, fmt.Errorf("run %d: %w", run, err)
		}
		ours = append(ours, figures)
		fmt.Fprintf(o.Progress, "run %d of %d: replicator %s %s\n", run, o.Runs, w.headline, format(figures[w.headline]))
		if peer == "" {
			continue
		}
		figures, err = runPeer(ctx, peer, dir, o.Timeout, w.peerArgs(o))
		if err != nil {
			return Report{}, fmt.Errorf("run %d of the peer: %w", run, err)
		}
		theirs = append(theirs, figures)
		headline := w.headline
		if _, measured := figures[headline]; !measured {
			headline = throughput.headline
		}
		fmt.Fprintf(o.Progress, "run %d of %d: nats       %s %s\n", run, o.Runs, headline, format(figures[headline]))
	}
	return newReport(o, ours, theirs), nil
}

func runOnce(ctx context.Context, w workload, o Options, parent string) (Figures, error) {
	dir, err := os.MkdirTemp(parent, "run-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeoutCause(ctx, o.Timeout, errors.New("the run passed its --timeout"))
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	if o.delay != nil {
		o.proxy = chaos.NewNetwork(0)
		defer o.proxy.Close()
	}
	m, err := startMesh(ctx, o, dir, fail)
	var figures Figures
	if rules := o.rules(w); err == nil && rules != "" {
		err = m.applyRules(ctx, rules)
	}
	if err == nil {
		figures, err = w.drive(ctx, m, o)
	}
	if err == nil {
		err = m.running().addLiveCosts(ctx, figures, o.Events)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	stopErr := m.stop()
	if err != nil || stopErr != nil {
		return nil, errors.Join(err, stopErr)
	}
	figures["events"] = float64(o.Events)
	return figures, m.running().addFinalCosts(figures, o.Events)
}
