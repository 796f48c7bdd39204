package sim

import (
	"context"
	"slices"
	"time"

	"replicator/internal/api/requests"
	"replicator/internal/base/problem"
	"replicator/internal/feed/await"
	"replicator/internal/links/members"
)

// newNames are those of the regions that a run may add.
var newNames = []string{"bom", "yul"}

// changes lists what can happen to the members. The operator mends what they leave.
var changes = []func(*world){
	(*world).addRegion, (*world).loseRegion, (*world).loseTwoRegions, (*world).removeLive, (*world).removeCutOff,
	(*world).wipeDisk, (*world).rollBack, (*world).rollBackUnheard, (*world).forkHistory,
	(*world).crossRemovals, (*world).crossAddition,
}

// standing is what the operator knows of a node's place in the mesh.
type standing struct {
	// epoch is that of the files in use, and lastEpoch the latest that it has run as.
	epoch, lastEpoch uint16
	// isNew has yet to be a member. A blank one has no files, and waits for a snapshot.
	isNew, blank, dead bool
	// forked is set while its files may not be those that its peers know, and wiped if it founded them anew.
	// A solitary one has been put back to a time when it was the only member.
	forked, wiped, solitary bool
	// accused is set once its removal has been asked for, and accusers counts the requests under way.
	accused  bool
	accusers int
	// accusedIn is the latest epoch of a region that was asked, and so may name a member that has yet to start.
	accusedIn uint16
	// ousted has been removed by force, so the operator asks nothing more of it.
	ousted bool
	// A node that is joining is closed while it is receiving. outvoted says that no majority can admit it.
	joining, receiving, outvoted bool
}

// anchors reports whether all that has settled anywhere is on the node's disk, and
// no removal names it. Force is safe there, since no group can succeed without it.
func (n *node) anchors() bool {
	return n.sound() && !n.accused && n.accusers == 0 && n.holdsAllSettled()
}

// sound reports whether an operator would send the node a change of members.
func (n *node) sound() bool { return !n.blank && !n.dead && !n.forked && !n.ousted }

func (w *world) nodesThat(are func(*node) bool) []*node {
	return slices.DeleteFunc(slices.Clone(w.nodes), func(n *node) bool { return !are(n) })
}

// anyThat returns nil if there is no such node.
func (w *world) anyThat(is func(*node) bool) *node {
	if found := w.nodesThat(is); len(found) > 0 {
		return pick(w.chance, found...)
	}
	return nil
}

// canSpare reports whether another node anchors the mesh. No promise outlives the last such disk.
func (w *world) canSpare(n *node) bool {
	return !n.dead && slices.ContainsFunc(w.nodes, func(other *node) bool { return other != n && other.anchors() })
}

func (w *world) changeMembers() {
	for range pick(w.chance, 1, 1, 2, 2, 3, 4) {
		change := pick(w.chance, changes...)
		w.spawnUntilHealed(func() {
			if w.idle(w.plan.length * 3 / 4) {
				w.counts.Faults++
				change(w)
			}
		})
	}
	w.spawn(w.operate)
}

// mayCrash often has a process or a disk fail within the next few steps.
func (w *world) mayCrash(n *node) {
	if w.healed || !w.oneIn(4) {
		return
	}
	w.spawnUntilHealed(func() {
		if w.idle(4 * w.plan.quantum) {
			w.note("%s is about to crash", n.name)
			pick(w.chance, n.kill, n.losePower, n.armPowerLoss)()
		}
	})
}

func (w *world) addRegion() {
	if added := len(w.nodes) - len(w.plan.members); added < len(newNames) {
		n := w.addNode(newNames[added], w.plan.members)
		w.note("%s is set up", n.name)
		n.isNew, n.blank = true, true
		w.startClientsOf(n)
		w.add(n)
	}
}

func (w *world) add(n *node) {
	at := w.anyThat((*node).sound)
	if at == nil {
		return
	}
	w.mayCrash(at)
	_ = w.call(at, func(ctx context.Context, r *requests.Handler) error {
		w.note("%s is asked to add %s", at.name, n.name)
		_, err := r.AddRegion(ctx, n.name, []string{n.name + linkPort}, await.After{Timeout: time.Second})
		return err
	}, problem.Conflict)
}

// remove uses force only in a node that anchors the mesh, and only if it is refused without.
func (w *world) remove(at *node, lost ...*node) {
	q := members.Removal{After: await.After{Timeout: time.Second}}
	for _, n := range lost {
		q.Regions = append(q.Regions, n.name)
		n.accusers++
		w.check.SetMember(n.name, false)
		defer func() { n.accused, n.accusers = true, n.accusers-1 }()
	}
	if heir := w.anyThat(func(n *node) bool { return n.anchors() }); heir != nil && w.oneIn(2) {
		q.Heir = heir.name
	}
	w.mayCrash(w.anyNode())
	request := func(ctx context.Context, r *requests.Handler) error {
		status := r.Status()
		if !slices.Contains(status.Members, q.Heir) || slices.Contains(status.Removing, q.Heir) {
			q.Heir = ""
		}
		q.Force = q.Force && at.anchors()
		if q.Force {
			// It must stay the anchor until the request has been decided.
			q.After.Timeout = time.Nanosecond
			for _, name := range slices.Concat(q.Regions, status.Removing) {
				w.nodeNamed(name).ousted = true
			}
		}
		w.note("%s is asked to remove %v, with the heir %q; by force: %t", at.name, q.Regions, q.Heir, q.Force)
		_, err := r.RemoveRegions(ctx, q)
		if at.region == r {
			status = r.Status()
		}
		for _, n := range lost {
			n.accusedIn = max(n.accusedIn, status.Epoch)
		}
		return err
	}
	if err := w.call(at, request, problem.Conflict, problem.NotFound); problem.KindOf(err) == problem.Conflict && at.anchors() {
		q.Force = true
		_ = w.call(at, request, problem.Conflict, problem.NotFound)
	}
}

// accuse asks one node to remove another that is alive. All may be accused at once, but only if every disk is sound.
func (w *world) accuse(at, n *node) {
	allSound := !slices.ContainsFunc(w.nodes, func(n *node) bool { return !n.sound() && !n.isNew || n.dead || n.joining })
	if at != n && at.sound() && !at.joining && (w.canSpare(n) || allSound && !at.anchors()) {
		w.remove(at, n)
	}
}

func (w *world) removeLive() { w.accuse(w.anyPair()) }

// removeCutOff leaves the region taking writes that nobody will pull.
func (w *world) removeCutOff() {
	at, n := w.anyPair()
	span := w.faultSpan()
	w.spawnUntilHealed(func() { w.sever(span, w.around(n)...) })
	w.hold(w.upTo(span))
	w.accuse(at, n)
}

// crossRemovals has two regions that are partitioned remove each other, or any regions remove any.
func (w *world) crossRemovals() {
	a, b := w.anyPair()
	pairs := [][2]*node{{a, b}, {b, a}}
	span := w.faultSpan()
	if w.oneIn(2) {
		w.spawnUntilHealed(func() { w.sever(span, [2]*node{a, b}, [2]*node{b, a}) })
	} else {
		c, d := w.anyPair()
		pairs = [][2]*node{{a, b}, {c, d}, {b, c}}[:2+w.IntN(2)]
	}
	for _, pair := range pairs {
		w.spawnUntilHealed(func() { w.accuse(pair[0], pair[1]) })
		if w.oneIn(3) {
			w.yield()
		}
	}
}

func (w *world) crossAddition() {
	for _, change := range []func(){w.addRegion, pick(w.chance, w.removeLive, w.removeCutOff, w.loseRegion)} {
		w.spawnUntilHealed(func() {
			w.hold(w.upTo(3 * w.plan.quantum))
			change()
		})
	}
}
