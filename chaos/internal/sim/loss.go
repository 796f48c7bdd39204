package sim

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/internal/base/member"
	"replicator/internal/base/wire"
	"replicator/internal/datadir"
	"replicator/internal/storage/disk/memdisk"
	"replicator/vclock"
)

// loseRegion ends a region for good.
func (w *world) loseRegion() {
	n := w.anyThat(w.canSpare)
	if n == nil {
		return
	}
	w.note("%s is lost for good", n.name)
	w.readSettled()
	n.losePower()
	n.dead = true
	w.check.DiskLost(n.name)
	w.check.SetMember(n.name, false)
}

// loseTwoRegions loses the second while the first is being removed.
func (w *world) loseTwoRegions() {
	w.loseRegion()
	for removals := w.removals; w.removals == removals && !w.healed; {
		w.yield()
	}
	if w.idle(3 * w.plan.quantum) {
		w.loseRegion()
	}
}

func (w *world) canLoseDisk(n *node) bool { return w.canSpare(n) && !n.blank && !n.joining }

// wipeDisk leaves a founder to start on an empty directory, or any region to wait for `region rejoin`.
func (w *world) wipeDisk() {
	n := w.anyThat(w.canLoseDisk)
	if n == nil {
		return
	}
	n.blank = !slices.Contains(w.plan.members, n.name) || w.oneIn(3)
	w.note("the disk of %s is wiped; it waits for a snapshot: %t", n.name, n.blank)
	w.readSettled()
	w.doubled[member.Member{Region: n.name}] = true
	n.replaceDisk(diskCopy{fs: memdisk.New(diskSize), wiped: true})
	w.check.DiskLost(n.name)
	w.check.Forked(n.name)
}

// diskCopy is all that was on a node's disk at one moment. The bbolt files are in dir.
type diskCopy struct {
	fs      *memdisk.FS
	dir     string
	epoch   uint16
	wiped   bool
	archive map[checker.Feed]*archived
	known   checker.Copy
	// end is the last batch that the region had written.
	end vclock.Dot
}

func (n *node) copyDisk() diskCopy {
	w := n.w
	w.note("the disk of %s is copied", n.name)
	dir, err := os.MkdirTemp(w.dir, "copy-")
	w.fail(errors.Join(err, os.MkdirAll(n.config.DataDir, 0o700)))
	w.fail(os.CopyFS(dir, os.DirFS(n.config.DataDir)))
	return diskCopy{n.fs.Copy(), dir, n.epoch, n.wiped, cloneArchive(n.archive), w.check.Copy(n.name), n.tapped}
}

func (n *node) replaceDisk(c diskCopy) {
	n.kill()
	n.fs, n.epoch, n.wiped, n.forked, n.archive = c.fs, c.epoch, c.wiped, true, map[checker.Feed]*archived{}
	n.fs.SetCapacity(diskSize)
	maps.Copy(n.archive, c.archive)
	clear(n.unsynced)
	n.w.fail(os.RemoveAll(n.config.DataDir))
	if c.dir != "" {
		n.w.fail(os.Rename(c.dir, n.config.DataDir))
	}
}

// unsure reports whether what a node shows as settled is outside the promise. Before a rollback
// that may rest on a batch which no peer has. After one to a time without peers, it settles alone.
func (n *node) unsure() bool { return n.rollbacks > 0 || n.solitary }

// noteRestored leaves the note that `restore` does. Where a majority can go on alone, a rollback without it breaks Final.
func (n *node) noteRestored(c diskCopy) {
	n.w.furthest.forked = true
	if n.w.plan.views {
		n.w.fail(datadir.NoteRestored(n.config, n.fs, c.end))
	}
}

func alone(status wire.Status) bool { return len(status.Members)-len(status.Removing) == 1 }

// rollBackAfter copies a node's disk, and puts that back when meanwhile has returned.
func (w *world) rollBackAfter(n *node, meanwhile func()) {
	if n.blank || n.joining {
		return
	}
	c := n.copyDisk()
	n.rollbacks++
	defer func() { n.rollbacks-- }()
	meanwhile()
	if !w.canLoseDisk(n) {
		return
	}
	w.note("the disk of %s is put back to its copy", n.name)
	w.readSettled()
	n.replaceDisk(c)
	n.noteRestored(c)
	w.check.RolledBack(c.known)
	w.check.Forked(n.name)
}

func (w *world) rollBack() {
	w.rollBackAfter(w.anyNode(), func() { w.hold(w.span(w.plan.quantum, w.plan.length)) })
}

// rollBackUnheard has a region forget batches that no peer has pulled, so that nothing may ever show it.
func (w *world) rollBackUnheard() {
	n := w.anyNode()
	pairs := slices.DeleteFunc(w.around(n), func(pair [2]*node) bool { return pair[0] == n })
	w.rollBackAfter(n, func() { w.sever(w.span(w.plan.quantum, 4*time.Second), pairs...) })
}

// forkHistory gives one region only the new history of a disk that is put back, and the others only the old.
func (w *world) forkHistory() {
	n, witness := w.anyPair()
	w.rollBackAfter(n, func() { w.sever(w.span(2*w.plan.quantum, w.plan.length/2), w.around(witness)...) })
	w.sever(3*time.Second+w.upTo(5*time.Second), w.around(n, witness)...)
}

// readSettled shows the checker what has settled, of which a loss excuses nothing.
func (w *world) readSettled() {
	n := w.anyThat(func(n *node) bool {
		return n.anchors() && !n.unsure() && n.region != nil && n.disk.failure == nil && !n.disk.powerLost
	})
	if n == nil {
		return
	}
	for _, stream := range w.load.Streams() {
		feed := checker.Feed{Stream: stream, Settled: true}
		read := w.check.Reader(feed).Begin(n.name)
		if events, _, err := (source{n}).Read(context.Background(), feed, ""); err == nil {
			read.Got(events)
		}
	}
}
