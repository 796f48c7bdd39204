package sim

import (
	"fmt"
	"path/filepath"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/internal/api/requests"
	"replicator/internal/config"
	"replicator/internal/mesh/versions"
	"replicator/internal/region"
	"replicator/internal/storage/disk/memdisk"
	"replicator/vclock"
)

const diskSize = 1 << 30

// node is one region's machine, and the process on it if there is one.
type node struct {
	w      *world
	name   string
	config config.Region
	fs     *memdisk.FS
	clock  nodeClock
	routes map[*node]*route
	standing
	// supports is what the installed program does, and wasUpgraded says that it is not the first one here.
	supports    versions.Level
	wasUpgraded bool
	// rollbacks counts the copies that its disk is about to be put back to.
	rollbacks int

	// region is nil while the node is down.
	region *requests.Handler
	parts  []part
	// tasks run the parts that yield.
	tasks []*task

	// A node that is down starts at startAt, unless outages hold it. A dark one has no power, so it resets nothing.
	startAt time.Duration
	outages int
	dark    bool
	pauses  int

	disk diskFaults
	// wasShort is set once its disk has been filled.
	wasShort bool
	// unsynced has, by path, the commit records that are on the disk while the page cache has later ones.
	unsynced map[string][]byte
	// work is what has been read from and written to its stores.
	work int
	// cameUp tells the checker that the node is no longer down.
	cameUp func()
	// held is what its journal held at its last turn, and voting whether that had a vote under way.
	held   vclock.Clock
	voting bool
	// onOtherBranch is set if that is not the history of a forked region that has settled.
	onOtherBranch bool
	// tapped is the last of its own batches that the checker has been shown.
	tapped  vclock.Dot
	archive map[checker.Feed]*archived
	// foldedAt is the region's time when the fold last did what is not archived yet, or zero.
	foldedAt vclock.Stamp
}

// part is one of a region's steps, and how long it has to do without the processor.
type part struct {
	region.Part
	starvedUntil time.Duration
}

func (w *world) addNode(name string, members []string) *node {
	n := &node{w: w, name: name, fs: memdisk.New(diskSize), routes: map[*node]*route{}, archive: map[checker.Feed]*archived{}}
	n.supports, n.unsynced = versions.Supported(), map[string][]byte{}
	n.cameUp = w.tell(checker.Fault{Kind: checker.Down, Region: name})
	n.clock = nodeClock{w: w, offset: w.upTo(2*w.plan.skew) - w.plan.skew}
	n.config = config.Region{Name: name, DataDir: filepath.Join(w.dir, name), MaxSkew: maxSkew, Peers: map[string][]string{}}
	n.config.Listen.Link = name + linkPort
	for _, peer := range members {
		if peer != name {
			n.config.Peers[peer] = []string{peer}
		}
	}
	w.nodes = append(w.nodes, n)
	return n
}

func (n *node) powerOn() {
	n.dark, n.disk.powerLost = false, false
	n.fs.Inject(n.diskFault)
}

func (n *node) start() {
	w := n.w
	n.powerOn()
	tuning := w.plan.tuning
	tuning.Supports, tuning.Store.Commit, tuning.Store.Touch = n.supports, n.commitState, n.touch
	opened, err := region.Open(n.config, region.Seams{
		Clock: &n.clock, FS: n.fs, Network: n, Random: w.Uint64, Yield: w.yield, Linger: w.plan.linger, Tuning: tuning,
	}, w.logger(n))
	if err != nil {
		n.stopped(err)
		return
	}
	w.note("%s starts", n.name)
	n.cameUp()
	r := requests.New(opened)
	n.region, n.solitary = r, n.solitary || n.forked && alone(r.Status())
	n.tap()
	n.noteFolded()
	n.record()
	for _, p := range r.Parts() {
		if p.Yields {
			p.Step = n.inTask(p.Step)
		} else if p.Name == "fold" {
			p.Step = n.watched(p.Step)
		}
		n.parts = append(n.parts, part{Part: p})
	}
}

// inTask turns a step that yields into one that returns, and goes on when it is called again.
func (n *node) inTask(step func() (bool, error)) func() (bool, error) {
	var worked bool
	var err error
	t := n.w.newTask(func() {
		for {
			worked, err = step()
			n.w.yield()
		}
	})
	n.tasks = append(n.tasks, t)
	return func() (bool, error) {
		worked = false
		n.w.resume(t)
		return worked, err
	}
}

// step gives the parts their turns, in an order of the seed's choosing.
func (n *node) step() {
	w := n.w
	starts := n.region == nil && n.outages == 0 && n.pauses == 0 && w.now >= n.startAt && !n.dead && !n.blank && !n.receiving
	if starts {
		n.start()
	}
	if n.region == nil || n.pauses > 0 {
		return
	}
	defer n.tap()
	a, b := w.IntN(len(n.parts)), w.IntN(len(n.parts))
	n.parts[a], n.parts[b] = n.parts[b], n.parts[a]
	for i := range n.parts {
		p := &n.parts[i]
		for turns, worked := w.turns(starts), w.now >= p.starvedUntil && !n.halts(p.Name); worked && turns > 0; turns-- {
			var err error
			worked, err = p.Step()
			if err != nil {
				n.stopped(err)
				return
			}
		}
		n.record()
		if p.Name == "fold" || p.Name == "writer" {
			n.noteViews()
		}
	}
}

// stopped handles a process that has ended by itself, which only a fault of its disk excuses.
func (n *node) stopped(cause error) {
	n.w.note("%s stops", n.name)
	n.w.explain(cause)
	n.w.check.Stopped(n.name, cause.Error())
	if !injected(cause) {
		n.w.fail(fmt.Errorf("%s stopped: %w", n.name, cause))
	}
	if n.disk.powerLost {
		n.losePower()
	} else {
		n.kill()
	}
}

// kill ends the process. What it wrote stays in the machine's cache.
func (n *node) kill() {
	if n.region != nil {
		n.release()
		n.region, n.parts, n.clock.leap = nil, nil, 0
		n.cameUp = n.w.tell(checker.Fault{Kind: checker.Down, Region: n.name})
		n.w.counts.Restarts++
	}
	n.startAt = n.w.now + n.w.span(100*time.Millisecond, 3*time.Second)
}

func (n *node) release() {
	if n.region != nil {
		n.region.Kill()
		for _, t := range n.tasks {
			t.stop()
		}
		n.tasks = nil
	}
}

// losePower also loses or tears what was not synced.
func (n *node) losePower() {
	n.kill()
	n.loseUnsynced()
	n.fs, n.dark = n.fs.Crash(n.w.Rand), n.w.oneIn(2)
}
