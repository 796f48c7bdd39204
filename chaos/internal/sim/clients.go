package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/internal/api/requests"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
	"replicator/internal/mesh/settle"
)

var errDown = errors.New("the region is down")

// call makes one request. An error fails the run, unless it is of an expected
// kind or tells of a fault.
func (w *world) call(n *node, request func(context.Context, *requests.Handler) error, expected ...problem.Kind) error {
	t := w.running
	t.inside = n
	defer func() { t.inside = nil }()
	if n.pauses > 0 {
		w.yield()
	}
	if n.region == nil {
		return errDown
	}
	if n.wiped { // it has no rules
		expected = append(expected, problem.NotFound)
	}
	err := request(context.Background(), n.region)
	if err == nil {
		return nil
	}
	kind := problem.KindOf(err)
	w.note("%s answers with an error of kind %d", n.name, kind)
	w.explain(err)
	if injected(err) && n.region != nil && n.region.Waiter.Running() != nil {
		// A request has stopped the region, and the node is down only from its next step.
		w.tell(checker.Fault{Kind: checker.DiskFault, Region: n.name})()
	}
	if !injected(err) && kind != problem.Unavailable && kind != problem.Timeout && !slices.Contains(expected, kind) {
		w.fail(fmt.Errorf("%s answered a sound request with: %w", n.name, err))
	}
	return err
}

func (w *world) startClients() {
	w.startReaders()
	for _, n := range w.nodes {
		w.startClientsOf(n)
	}
	w.spawnUntilHealed(w.inspector)
	w.spawnUntilHealed(w.arbiter)
	if w.opts.Lopsided {
		w.spawnUntilHealed(w.publishLopsided)
	}
}

func (w *world) startClientsOf(n *node) {
	w.spawnUntilHealed(func() { w.publisher(n) })
	w.spawnUntilHealed(func() { w.monitor(n) })
	if w.plan.retention > 0 {
		w.startSlowConsumers(n)
	}
	for _, stream := range w.load.CommandStreams() {
		w.spawn(func() { w.worker(n, stream) })
	}
}

// publisher does not wait for an answer, so its requests overlap and share commits.
func (w *world) publisher(n *node) {
	for w.idle(2 * w.plan.publishEvery) {
		for range pick(w.chance, 1, 1, 1, 3) {
			p := w.load.Next(n.name, w.time(), pick(w.chance, 1, 4, 12))
			p.Ack = pick(w.chance, checker.AckLocal, checker.AckLocal, checker.AckRemote, checker.AckAll)
			w.spawnUntilHealed(func() { w.publishAndRetry(p) })
		}
	}
}

// publishAndRetry tries again in any region, which makes twins. It may also give up.
func (w *world) publishAndRetry(p checker.Publish) {
	for w.publish(p) != nil && !w.healed && !w.oneIn(2) {
		w.hold(w.upTo(2 * time.Second))
		p.Region = w.anyNode().name
	}
}

var acks = map[checker.Ack]settle.Ack{checker.AckLocal: settle.AckLocal, checker.AckRemote: settle.AckRemote, checker.AckAll: settle.AckAll}

func (w *world) publish(p checker.Publish) error {
	request := requests.Publish{Stream: p.Stream, Ack: acks[p.Ack], After: await.After{Timeout: w.span(200*time.Millisecond, 4*time.Second)}}
	for _, raw := range w.load.Events(p) {
		e, err := event.Parse(raw)
		if err != nil {
			panic(err)
		}
		request.Events = append(request.Events, e)
	}
	return w.call(w.nodeNamed(p.Region), func(ctx context.Context, r *requests.Handler) error {
		// A mesh of one member has no other region to acknowledge.
		if p.Ack != checker.AckLocal && w.plan.membership && alone(r.Status()) {
			p.Ack, request.Ack = checker.AckLocal, settle.AckLocal
		}
		sent := w.check.Send(p, w.time())
		w.note("%s go to %s in %s, ack=%s", brief(p.Numbers), p.Stream, p.Region, p.Ack)
		receipt, err := r.Publish(ctx, request)
		if err != nil {
			sent.Failed(err, w.time())
			return err
		}
		sent.Answered(receipt)
		w.note("%s are stored in %s, %d as duplicates: %s", brief(p.Numbers), p.Region, receipt.Duplicates, receipt.Cursor)
		return nil
	})
}

// worker answers a saga's commands in one region. At times it dies, before or after
// it acts on one or answers it, and then meets the whole page again.
func (w *world) worker(n *node, stream string) {
	for cursor := ""; ; w.sleep(w.upTo(w.plan.stepTimeout / 3)) {
		page, err := w.read(n, feed.Query{Stream: stream, Cursor: cursor, Home: true})
		if problem.KindOf(err) == problem.Gone || errors.Is(err, errOutdated) {
			cursor = ""
		}
		if err != nil {
			continue
		}
		survived := w.answerAll(n, page.Events)
		if survived {
			cursor = page.Cursor
		}
	}
}

func (w *world) answerAll(n *node, commands [][]byte) (survived bool) {
	// Each command has three points at which to die.
	diesAt := -1
	if len(commands) > 0 && w.oneIn(8) {
		diesAt = w.IntN(3 * len(commands))
	}
	for i, command := range commands {
		if diesAt == 3*i {
			return false
		}
		answer, answers := w.load.Handle(n.name, command, w.time())
		if diesAt == 3*i+1 {
			return false
		}
		if answers {
			w.spawn(func() { w.publishAndRetry(answer) })
		}
		if diesAt == 3*i+2 {
			return false
		}
	}
	return true
}

// arbiter decides open conflicts. There is only one, since a decision yields while it holds a lock.
func (w *world) arbiter() {
	if !slices.ContainsFunc(w.judged.Keyed, func(k checker.Keyed) bool { return k.Policy == "manual" }) {
		return
	}
	for w.idle(w.plan.length / 12) {
		_ = w.call(w.anyNode(), func(ctx context.Context, r *requests.Handler) error {
			open, err := r.Conflicts(ctx, requests.ConflictList{})
			if err != nil || len(open.Conflicts) == 0 {
				return err
			}
			c := pick(w.chance, open.Conflicts...)
			chosen := event.View(pick(w.chance, c.Events...))
			w.note("conflict %s is decided for %s in %s", c.ID, chosen.ID(), r.Self.Region)
			_, err = r.Resolve(ctx, c.ID, wire.Resolution{Choose: string(chosen.ID())}, await.After{})
			return err
		}, problem.Conflict, problem.NotFound)
	}
}
