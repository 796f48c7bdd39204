package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/wire"
)

// deadlockAfter is how long removals must block each other in a healed mesh before the operator takes sides.
const deadlockAfter = 20 * time.Second

// survey is the status of each node that answers.
type survey map[*node]wire.Status

// alarmed reports whether a node has an alarm that says the given words.
func (s survey) alarmed(n *node, code alarm.Code, words string) bool {
	return slices.ContainsFunc(s[n].Alarms, func(a wire.Alarm) bool { return a.Code == string(code) && strings.Contains(a.Detail, words) })
}

// split reports whether a node says that it and another hold histories which cannot both stay.
func (s survey) split(n, other *node) bool {
	return s.alarmed(n, alarm.SplitMesh, " and "+other.name+" hold different histories")
}

// outdone reports whether a node is split from one that has settled more events, which the alarm says to keep.
// One whose own disk was put back cannot be kept.
func (s survey) outdone(n *node) bool {
	return slices.ContainsFunc(n.w.nodes, func(other *node) bool {
		split := s.split(n, other) || s.split(other, n)
		return split && other.sound() && n.region != nil && other.region != nil && other.settledEvents() > n.settledEvents()
	})
}

func (s survey) mayAnchor(n *node) bool { return n.anchors() && !s.outdone(n) }

func (n *node) settledEvents() uint64 { return n.region.Fold.Progress().Events.Position }

// operate mends the membership until the run ends. The operator knows which
// machines are gone and which disks were replaced, but acts only on what status shows.
func (w *world) operate() {
	pace := w.span(w.plan.quantum, 4*time.Second)
	for calmAt := w.now; ; w.sleep(pace/2 + w.upTo(pace)) {
		w.restartAfterFailedSalvage()
		if !slices.ContainsFunc(w.nodes, func(n *node) bool { return !n.anchors() }) {
			continue
		}
		if w.healed {
			pace = time.Second
		}
		s := survey{}
		for _, n := range w.nodesThat(func(n *node) bool { return n.region != nil && n.pauses == 0 }) {
			s[n] = n.region.Status()
		}
		blocked := slices.ContainsFunc(w.nodes, func(n *node) bool { return n.sound() && s.alarmed(n, alarm.RemovalBlocked, "--force") })
		if !blocked || !w.healed {
			calmAt = w.now
		} else if w.now-calmAt > deadlockAfter && !slices.ContainsFunc(w.nodes, s.mayAnchor) {
			w.takeSides(s)
		}
		// A region without peers cannot tell that a clock which has jumped is right.
		if living := w.living(); w.healed && len(living) == 1 && s.alarmed(living[0], alarm.ClockSkew, "restart the node") {
			living[0].kill()
			continue
		}
		anchor := w.anyThat(func(n *node) bool { return s.mayAnchor(n) && s[n].Region != "" })
		for _, n := range w.nodes {
			if !n.dead && !n.joining && w.mustJoin(n, anchor, s) {
				n.joining = true
				w.spawn(func() { w.admit(n) })
			}
		}
		if anchor != nil {
			w.mend(anchor, s, blocked)
		} else if n := w.anyThat(func(n *node) bool { return n.isNew && !n.dead }); n != nil {
			w.add(n)
		}
	}
}

// restartAfterFailedSalvage does as the alarm says. The files need no mending, since a simulated error passes.
func (w *world) restartAfterFailedSalvage() {
	for _, n := range w.nodesThat(func(n *node) bool { return w.healed && n.region != nil && n.epoch > 0 }) {
		if (survey{n: n.region.Status()}).alarmed(n, alarm.StrandedDamaged, "restart") {
			n.kill()
		}
	}
}

// takeSides chooses the region that force will keep.
func (w *world) takeSides(s survey) {
	var best *node
	for _, n := range w.nodesThat(func(n *node) bool { return n.sound() && !n.joining && !s.outdone(n) }) {
		if best == nil || n.holdsAllSettled() && !best.holdsAllSettled() || n.holdsAllSettled() == best.holdsAllSettled() && s[n].Epoch > s[best].Epoch {
			best = n
		}
	}
	if best == nil {
		return
	}
	w.note("the operator sides with %s", best.name)
	best.accused = false
	if slices.ContainsFunc(w.nodes, s.outdone) {
		// The alarm goes by what the survivors have settled, and not by what a disk that was put back had.
		w.furthest.settled = nil
		w.check.GaveUpHistory()
	}
}

func (w *world) mustJoin(n, anchor *node, s survey) bool {
	switch {
	case n.blank, s.alarmed(n, alarm.Removed, "region rejoin"):
		return true
	case n.accused && anchor != nil && s[anchor].Epoch >= n.epoch && !slices.Contains(s[anchor].Members, n.name):
		return true
	}
	return n.forked && slices.ContainsFunc(w.nodes, func(other *node) bool { return s.alarmed(other, alarm.LinkRefused, "region rejoin") })
}

// mend adds the new, and removes the dead and all that stands in the way of that.
func (w *world) mend(anchor *node, s survey, blocked bool) {
	status := s[anchor]
	stays := func(n *node) bool {
		return slices.Contains(status.Members, n.name) && !slices.Contains(status.Removing, n.name)
	}
	lost := w.nodesThat(func(n *node) bool {
		down := slices.ContainsFunc(status.Peers, func(p wire.Peer) bool { return p.Region == n.name && p.State == wire.PeerDown })
		disputed := blocked && (slices.Contains(s[n].Removing, anchor.name) || slices.ContainsFunc(w.nodes, func(other *node) bool {
			return stays(other) && other.sound() && slices.Contains(s[other].Removing, n.name)
		}))
		return n != anchor && stays(n) && (n.dead && down || n.outvoted || disputed || s.split(anchor, n) || s.split(n, anchor) || n.halts("fold") && !n.joining)
	})
	if len(lost) > 0 {
		w.removals++
		w.remove(anchor, lost...)
	}
	for _, n := range w.nodesThat(func(n *node) bool { return n.isNew && !n.dead && !slices.Contains(status.Members, n.name) }) {
		w.add(n)
	}
}

// checkMembers requires a region to count just the living as members.
func (w *world) checkMembers(status wire.Status) error {
	var living []string
	for _, n := range w.living() {
		living = append(living, n.name)
	}
	slices.Sort(living)
	if !slices.Equal(status.Members, living) || len(status.Removing) > 0 {
		return fmt.Errorf("%s has the members %v and is removing %v, but the living are %v", status.Region, status.Members, status.Removing, living)
	}
	return nil
}

func (w *world) living() []*node { return w.nodesThat(func(n *node) bool { return !n.dead }) }
