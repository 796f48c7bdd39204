package sim

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"replicator/chaos/internal/workload"
	"replicator/internal/api/requests"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/feed/await"
	"replicator/saga"
)

// rules returns the workload's rules, with one more window if its shape is given.
func (w *world) rules(shape string) []byte {
	document := w.load.Rules()
	if shape != "" {
		document = bytes.Replace(document, []byte("windows:\n"), fmt.Appendf(nil,
			"windows:\n  extra: {stream: %s, %s, out_of_order: 500ms, idle_after: 1s, aggregates: {n: count, most: max(data.amount), kinds: distinct(data.a)}}\n", workload.Stream, shape), 1)
	}
	if w.plan.retention > 0 {
		document = fmt.Appendf(document, "retention: %dms\ndedup_window: 45d\n", w.plan.retention.Milliseconds())
	}
	if w.suspends && w.plan.suspendAfter > 0 {
		document = fmt.Appendf(document, "suspend_after: %dms\n", w.plan.suspendAfter.Milliseconds())
	}
	return document
}

func (w *world) putRules(n *node, document []byte) (change wire.RulesChange, err error) {
	err = w.call(n, func(ctx context.Context, r *requests.Handler) (err error) {
		change, err = r.PutRules(ctx, document, false, await.After{Timeout: 2 * time.Second})
		return err
	}, problem.Conflict)
	if err == nil {
		w.note("the rules put in %s are %s, at version %d", n.name, change.State, change.Version)
	}
	return change, err
}

// applyFirstRules returns when every region has had the rules in force.
func (w *world) applyFirstRules() {
	n := w.anyNode()
	w.await("the first rules to apply", func() error {
		change, err := w.putRules(n, w.rules(""))
		if err == nil && change.State == wire.RulesPending {
			err = fmt.Errorf("they wait for %v", change.WaitingFor)
		}
		return err
	})
	for _, n := range w.nodes {
		w.await("the first rules to reach "+n.name, func() error {
			return w.call(n, func(ctx context.Context, r *requests.Handler) error {
				inForce, err := r.Rules(ctx, await.After{})
				if err == nil && inForce.Version == 0 {
					err = problem.New(problem.NotFound, "it has none")
				}
				return err
			}, problem.NotFound)
		})
	}
}

// changeRules adds, changes or drops a window, which is then computed from history.
// The checker knows it only by its digest.
func (w *world) changeRules() {
	shape := pick(w.chance, "", "tumbling: 1s", "tumbling: 500ms", "tumbling: 1s, lateness: 1s", "sliding: {size: 1s, slide: 250ms}", "session: 400ms")
	w.note("the extra window becomes %q", shape)
	_, _ = w.putRules(w.anyNode(), w.rules(shape))
}

// retrySagas asks for the stuck sagas to go on.
func (w *world) retrySagas() {
	_ = w.call(w.anyNode(), func(ctx context.Context, r *requests.Handler) error {
		stuck, err := r.Sagas(ctx, requests.SagaList{State: string(saga.Stuck)})
		for i := 0; i < len(stuck.Sagas) && err == nil; i++ {
			s := stuck.Sagas[i]
			w.note("saga %s is retried in %s", s.ID, r.Self.Region)
			_, err = r.RetrySaga(ctx, s.Saga, s.ID, await.After{})
		}
		return err
	}, problem.Conflict)
}
