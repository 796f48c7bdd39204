package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/internal/api/requests"
	"replicator/internal/base/problem"
	"replicator/internal/feed/await"
	"replicator/internal/links/members"
	"replicator/vclock"
)

// viewFaults strike in every run with views, besides its other faults.
var viewFaults = []func(*world){(*world).isolate, (*world).isolateInTurn, (*world).deafen, (*world).suspendByHand, (*world).crashInVote}

// isolateInTurn takes one region after another away, each as the last comes back.
func (w *world) isolateInTurn() {
	for _, i := range w.Perm(len(w.nodes)) {
		if !w.healed {
			w.sever(w.plan.suspendAfter+w.upTo(4*time.Second), w.around(w.nodes[i])...)
		}
	}
}

// deafen leaves a region able to send and not to receive, or the other way round.
func (w *world) deafen() { w.sever(w.faultSpan(), w.oneWayAround(w.anyNode())...) }

func (w *world) oneWayAround(group ...*node) [][2]*node {
	side := w.IntN(2)
	return slices.DeleteFunc(w.around(group...), func(pair [2]*node) bool { return slices.Contains(group, pair[side]) })
}

// crashInVote waits for a change of view to begin, and ends a process in the middle of it.
func (w *world) crashInVote() {
	for ; !w.healed; w.yield() {
		n := w.anyThat(func(n *node) bool { return n.region != nil && n.voting })
		if n != nil && w.oneIn(3) {
			w.note("%s crashes during a vote", n.name)
			pick(w.chance, n.kill, n.losePower, n.armPowerLoss)()
			return
		}
	}
}

func (w *world) suspendByHand() {
	n := w.anyNode()
	w.suspend(w.anyNode(), n.name, true)
	w.hold(w.faultSpan())
	w.suspend(w.anyNode(), n.name, false)
}

func (w *world) suspend(at *node, region string, hold bool) {
	_ = w.call(at, func(ctx context.Context, r *requests.Handler) error {
		answer, err := r.SuspendRegion(ctx, members.Suspension{Region: region, Hold: hold, After: await.After{Timeout: 4 * time.Second}})
		w.note("%s is asked to hold %s away: %t; it answers %q", at.name, region, hold, answer.State)
		return err
	}, problem.Conflict, problem.NotFound)
}

// resumeAll lifts the suspensions that are left in a healed mesh. A request that timed out may take effect later.
func (w *world) resumeAll() {
	for ; ; w.sleep(time.Second) {
		at := w.anyThat((*node).sound)
		if held := w.furthest.view.Held; at != nil && len(held) > 0 {
			w.suspend(at, pick(w.chance, held...).Region, false)
		}
	}
}

// suspendOnceSwitched puts suspend_after in the rules of a mesh that could not have it from the start.
func (w *world) suspendOnceSwitched() {
	for ; !w.healed; w.sleep(w.upTo(time.Second)) {
		n := w.anyThat(func(n *node) bool { return n.sound() && n.region != nil && switched(n.region.Status()) })
		if n != nil && n.region.Fold.Progress().Rules.SuspendAfter == 0 {
			w.suspends = true
			_, _ = w.putRules(n, w.rules(""))
		}
	}
}

// loseMinority takes any minority away, whoever is away already. The others must settle without it.
func (w *world) loseMinority() {
	living := w.living()
	if len(living) < 3 || slices.ContainsFunc(living, func(n *node) bool { return !n.suspends() }) {
		return
	}
	w.Shuffle(len(living), func(i, j int) { living[i], living[j] = living[j], living[i] })
	split := 1 + w.IntN((len(living)-1)/2)
	minority, majority := living[:split], living[split:]
	defer w.partition(pick(w.chance, w.around, w.oneWayAround)(minority...)...)()
	for _, n := range majority {
		w.awaitSettling(n)
	}
}

// suspends reports whether the node has suspend_after in force.
func (n *node) suspends() bool {
	n.w.await(n.name+" to run", func() error {
		if n.region == nil {
			return errDown
		}
		return nil
	})
	return n.region.Fold.Progress().Rules.SuspendAfter > 0
}

// awaitSettling waits until a node has settled something that it has yet to write.
func (w *world) awaitSettling(n *node) {
	var next vclock.Dot
	err := w.retry(func() error {
		if n.region == nil {
			return errDown
		}
		if next.Seq == 0 {
			next = vclock.Dot{Origin: n.region.Self, Seq: n.region.Journal.Heads().Of(n.region.Self).Seq + 1}
		}
		if n.region.Fold.Progress().Heads.Of(next.Origin).Work < next.Seq {
			return fmt.Errorf("it waits for %v", n.region.Status().WaitingFor)
		}
		return nil
	})
	if err != nil {
		w.check.Report(checker.Available, "%s could talk to a majority for %s, and settled nothing: %v", n.name, timeout, err)
		return
	}
	w.counts.Majorities++
	w.check.Held(checker.Available)
}

// halts stands for stopping a region before it is removed by force: it neither votes nor settles until it has rejoined.
func (n *node) halts(part string) bool {
	return n.w.plan.views && n.ousted && (part == "fold" || part == "voter")
}
