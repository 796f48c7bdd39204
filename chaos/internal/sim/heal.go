package sim

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/workload"
	"replicator/internal/base/alarm"
	"replicator/internal/base/wire"
)

// timeout is how long a mesh without faults may take over anything.
const timeout = 3 * time.Minute

// retry tries until there is no error, and returns the last one if that takes too long.
func (w *world) retry(try func() error) error {
	for deadline := w.now + timeout + w.furthestAhead; ; w.sleep(w.plan.quantum) {
		if err := try(); err == nil || w.now > deadline {
			return err
		}
	}
}

// await is retry, but fails the run.
func (w *world) await(what string, try func() error) {
	if err := w.retry(try); err != nil {
		w.fail(fmt.Errorf("waited %s in vain for %s: %w", timeout, what, err))
		w.yield()
	}
}

func (w *world) spawnUntilHealed(body func()) { w.ending = append(w.ending, w.spawn(body)) }

// hold is a sleep that ends early when the mesh heals.
func (w *world) hold(d time.Duration) {
	if !w.healed {
		w.sleep(d)
	}
}

// idle holds for any time up to most, and reports whether the mesh is still to heal.
func (w *world) idle(most time.Duration) bool {
	w.hold(w.upTo(most))
	return !w.healed
}

// heal ends the faults, and waits for the clients other than the workers.
func (w *world) heal() {
	const quantum = 400 * time.Millisecond
	w.note("the mesh heals")
	w.healed = true
	for _, t := range w.ending {
		t.wakeAt = 0
	}
	w.await("the clients' last requests", func() error {
		w.ending = slices.DeleteFunc(w.ending, func(t *task) bool { return t.done })
		if len(w.ending) > 0 {
			return fmt.Errorf("%d have no answer", len(w.ending))
		}
		return nil
	})
	for _, n := range w.nodes {
		n.disk.failure, n.clock.offset = nil, 0
		for i := range n.parts {
			n.parts[i].starvedUntil = 0
		}
	}
	w.plan.quantum = quantum
	if s := w.plan.suspendAfter; s > 0 {
		// Confirming takes a few steps of time, and a member that takes too long is rightly kept away.
		w.plan.quantum = min(quantum, s/10)
	}
	if w.plan.views {
		w.spawn(w.resumeAll)
	}
}

// awaitRest reports whether the mesh came to rest, and said so.
func (w *world) awaitRest() bool {
	for deadline := w.now + timeout + w.furthestAhead; ; w.sleep(time.Second) {
		err := w.atRest()
		if err == nil {
			// A fold shows its watermark before it has emitted all that is due by then.
			w.sleep(2 * time.Second)
			err = w.atRest()
			if err == nil {
				return true
			}
		}
		if w.now > deadline {
			w.check.Report(checker.Convergent, "%s after the last fault the mesh is not at rest: %v", timeout, err)
			w.probe()
			return false
		}
	}
}

func (w *world) atRest() error {
	var sources []workload.Source
	for _, n := range w.living() {
		if n.region == nil || n.joining {
			return fmt.Errorf("%s is down, or has yet to join", n.name)
		}
		status := n.region.Status()
		if err := cmp.Or(n.wellAgain(status), w.checkMembers(status), checkVersions(status)); err != nil {
			return err
		}
		sources = append(sources, source{n})
	}
	return w.load.AtRest(context.Background(), sources...)
}

// aboutCommand tells a saga's command, whose id is a UUID, from a client's event, whose id is a number.
var aboutCommand = regexp.MustCompile(`^event "[-0-9a-f]{36}"`)

// outlastsItsCause reports whether an alarm may still be up in a healed mesh.
func (n *node) outlastsItsCause(a wire.Alarm) bool {
	code := alarm.Code(a.Code)
	// Two drivers that heard different results send twins that differ.
	ofSaga := code == alarm.SagaStuck || code == alarm.TwinsDiffer && aboutCommand.MatchString(a.Detail)
	return ofSaga || code == alarm.ResultsShed && n.wasShort
}

func (n *node) wellAgain(status wire.Status) error {
	for _, a := range status.Alarms {
		if !n.outlastsItsCause(a) {
			return fmt.Errorf("%s has the alarm %s: %s", status.Region, a.Code, a.Detail)
		}
	}
	if len(n.region.Fold.Progress().Presence.Missing) > 0 {
		return fmt.Errorf("%s has yet to fold what was written during an absence", status.Region)
	}
	if status.Stranded != nil {
		return fmt.Errorf("%s has yet to publish stranded events again: %+v", status.Region, *status.Stranded)
	}
	for _, p := range status.Peers {
		if p.State != wire.PeerUp {
			return fmt.Errorf("the link of %s to %s is %s", status.Region, p.Region, p.State)
		}
	}
	return nil
}

func (w *world) probe() {
	for _, n := range w.nodes {
		if n.region != nil {
			if err := w.load.Probe(context.Background(), w.check, n.name, source{n}); err != nil {
				w.fail(err)
			}
		}
	}
}

func (w *world) collect() {
	if w.plan.upgrade {
		w.counts.Upgrades++
	}
	for _, n := range w.living() {
		ctx := context.Background()
		w.check.SetMember(n.name, true) // a removal may have come to nothing
		w.counts.Epochs = int(n.region.Status().Epoch)
		digest, err := source{n}.Digest(ctx)
		if err == nil {
			err = w.load.Collect(ctx, w.check, n.name, source{n})
		}
		if err != nil {
			w.fail(err)
		}
		w.note("%s ends with %d events: %s", n.name, digest.Events, digest.Digest)
		w.counts.Events = int(digest.Events)
	}
}
