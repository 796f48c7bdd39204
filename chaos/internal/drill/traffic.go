package drill

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/workload"
	"replicator/client"
	"replicator/internal/base/wire"
)

const (
	// maxInFlight bounds the publishes of one client that wait for a node.
	maxInFlight = 64
	// collectPeriod is well within the shortest retention of a drill.
	collectPeriod = 3 * time.Second
)

// traffic is the mesh's clients: publishers, readers and saga workers. They
// tell the checker all that they send and see.
type traffic struct {
	run       *run
	latencies map[string]*latencies
	// histories is odd while a node's history is being replaced, and then higher than before.
	histories map[string]*atomic.Uint64
	// These count events, apart from failed, which counts requests.
	accepted, duplicates, failed atomic.Uint64
}

func newTraffic(r *run) *traffic {
	t := &traffic{run: r, latencies: map[string]*latencies{}, histories: map[string]*atomic.Uint64{}}
	for _, n := range r.Nodes {
		t.histories[n.Name] = new(atomic.Uint64)
		t.latencies[n.Name] = &latencies{sample: histogram{}, phase: histogram{}}
	}
	return t
}

// publish sends one request, once.
func (t *traffic) publish(ctx context.Context, n *fleet.Node, p checker.Publish) (client.Receipt, error) {
	var events []json.RawMessage
	for _, event := range t.run.load.Events(p) {
		events = append(events, event)
	}
	p.Region = n.Region
	sent := t.run.judge.Send(p, time.Now())
	receipt, err := n.Client.Publish(ctx, p.Stream, events)
	switch {
	case err == nil:
		sent.Answered(wire.Receipt{Accepted: receipt.Accepted, Duplicates: receipt.Duplicates, Differing: receipt.Differing, Cursor: receipt.Cursor})
		t.accepted.Add(uint64(receipt.Accepted))
		t.duplicates.Add(uint64(receipt.Duplicates))
	case ctx.Err() == nil:
		sent.Failed(err, time.Now())
		t.failed.Add(1)
	}
	return receipt, err
}

// publishers returns a job for each node. Requests run under requestCtx, so that one
// which is under way when its job is stopped still gets its answer.
func (t *traffic) publishers(requestCtx context.Context) (jobs []func(context.Context)) {
	for _, n := range t.run.Nodes {
		jobs = append(jobs, func(ctx context.Context) { t.pace(requestCtx, ctx, n) })
	}
	return jobs
}

// pace publishes on a schedule that does not wait for answers, so a stall
// counts against every request that falls in it.
func (t *traffic) pace(requestCtx, ctx context.Context, n *fleet.Node) {
	var flying errgroup.Group
	flying.SetLimit(maxInFlight)
	for due := time.Now(); ctx.Err() == nil && sleep(ctx, time.Until(due)) == nil; due = due.Add(t.run.pace[n.Name]) {
		start := time.Now()
		p := t.run.load.Next(n.Region, start, t.run.most)
		flying.Go(func() error {
			_, err := t.publish(requestCtx, n, p)
			if err == nil {
				t.latencies[n.Name].add(time.Since(start))
			}
			return err
		})
	}
	_ = flying.Wait() // the checker has been told of each failure
}

// clients returns the jobs of the readers and workers, whose answers run under requestCtx.
func (t *traffic) clients(requestCtx context.Context) (jobs []func(context.Context)) {
	for _, n := range t.run.Nodes {
		if n != t.run.NodesOf(n.Region)[0] {
			continue // a region has one set of clients
		}
		for _, stream := range t.run.load.CommandStreams() {
			jobs = append(jobs, func(ctx context.Context) {
				// A worker that waited for each answer would fall behind on a slow disk, and time-outs would add to its work.
				var flying errgroup.Group
				flying.SetLimit(maxInFlight)
				t.follow(ctx, n, checker.Feed{Stream: stream, Home: true}, func(event []byte) {
					if answer, ok := t.run.load.Handle(n.Region, event, time.Now()); ok {
						flying.Go(func() error {
							_, err := t.publish(requestCtx, n, answer)
							return err
						})
					}
				})
				_ = flying.Wait() // a saga must cope with a lost answer
			})
		}
		if t.run.work.Retention > 0 {
			jobs = append(jobs, func(ctx context.Context) { t.keepUp(ctx, n) })
		}
		if t.run.unread {
			continue
		}
		for _, feed := range []checker.Feed{{Stream: workload.Stream}, {Stream: workload.Stream, Settled: true}, {Stream: "window." + workload.Sum, Settled: true}} {
			jobs = append(jobs, func(ctx context.Context) { t.follow(ctx, n, feed, func([]byte) {}) })
		}
	}
	return jobs
}

// follow reads a feed in one node, through its restarts.
func (t *traffic) follow(ctx context.Context, n *fleet.Node, feed checker.Feed, handle func(event []byte)) {
	reader, cursor := t.run.judge.Reader(feed), ""
	for history := uint64(0); sleep(ctx, t.run.poll) == nil; {
		now := t.histories[n.Name].Load()
		if now%2 == 1 {
			continue
		}
		if now != history {
			history = now
			reader, cursor = t.run.judge.Reader(feed), ""
		}
		read := reader.Begin(n.Region)
		meantToRun := t.run.meantToRun(n)
		if !t.run.caughtUpWithLeader(ctx, n) {
			continue
		}
		events, next, err := source{n.Client}.Read(ctx, feed, cursor)
		if err != nil {
			if ctx.Err() == nil && meantToRun() {
				t.run.judge.Report(checker.Available, "%s did not serve a read of %s: %v", n.Name, feed.Stream, err)
			}
			continue
		}
		read.Got(events)
		cursor = next
		for _, event := range events {
			handle(event)
		}
	}
}

// keepUp shows the checker all of a region's feeds before retention trims them.
func (t *traffic) keepUp(ctx context.Context, n *fleet.Node) {
	for sleep(ctx, collectPeriod) == nil {
		meantToRun := t.run.meantToRun(n)
		err := t.run.collectors[n.Region].CatchUp(ctx, source{n.Client})
		if err != nil && ctx.Err() == nil && meantToRun() {
			t.run.judge.Report(checker.Available, "%v", err)
			t.run.progress("a client failed to %v", err)
		}
	}
}
