package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"replicator/internal/api/requests"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/feed/await"
	"replicator/internal/mesh/versions"
)

// foundAtFirstVersion gives the first release to one founder, and to most of the others.
func (w *world) foundAtFirstVersion() {
	old := w.anyNode()
	for _, n := range w.nodes {
		if n == old || !w.oneIn(4) {
			n.supports = versions.First()
		}
	}
}

func (n *node) isOld() bool { return n.supports != versions.Supported() }

// upgrade replaces one program at a time, takes some of that back, and then switches the mesh.
func (w *world) upgrade() {
	pause := w.plan.length / time.Duration(len(w.nodes)+1)
	for n := w.anyThat((*node).isOld); n != nil; n = w.anyThat((*node).isOld) {
		w.idle(pause)
		// A member that has yet to announce the new versions bars the switch, for as long as it is a member.
		if !n.wasUpgraded && !w.plan.membership {
			w.switchTooEarly()
		}
		n.install(versions.Supported())
		if w.oneIn(5) && w.idle(pause) {
			w.anyNode().install(versions.First())
		}
	}
	w.idle(pause)
	// The operator goes on looking, since a disk that is put back may take the switch with it.
	for ; ; w.sleep(w.upTo(2 * time.Second)) {
		if n := w.anyThat(func(n *node) bool { return n.sound() && n.region != nil && !switched(n.region.Status()) }); n != nil {
			w.finalize(n)
		}
	}
}

func (n *node) install(level versions.Level) {
	n.w.note("%s gets a program with %s", n.name, level)
	n.supports, n.wasUpgraded = level, true
	n.kill()
}

func (w *world) finalize(n *node) (answer wire.Upgrade) {
	_ = w.call(n, func(ctx context.Context, r *requests.Handler) (err error) {
		answer, err = r.FinalizeUpgrade(ctx, await.After{Timeout: time.Second})
		w.note("%s is asked to switch: %q", n.name, answer.State)
		return err
	}, problem.Conflict)
	return answer
}

func (w *world) switchTooEarly() {
	n := w.anyNode()
	answer := w.finalize(n)
	hasSwitched := func(n *node) bool { return n.region != nil && switched(n.region.Status()) }
	if answer.State == wire.UpgradePending || slices.ContainsFunc(w.nodes, hasSwitched) {
		w.fail(fmt.Errorf("the mesh switches though a member has only run the first release; %s answered %+v", n.name, answer))
	}
}

func switched(status wire.Status) bool {
	return versions.Level{Format: status.Versions.Format, Semantics: status.Versions.Semantics} == versions.Supported()
}

// checkVersions requires every run to end at this program's versions.
func checkVersions(status wire.Status) error {
	if !switched(status) || status.Versions.Mixed {
		return fmt.Errorf("%s has the versions %+v", status.Region, status.Versions)
	}
	return nil
}
