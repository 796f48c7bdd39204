// Package sim runs a mesh of real regions, their clients and their faults on one
// goroutine, with a simulated clock, disk and network. A seed fixes every choice,
// so a run that fails does so again. Each run ends with a healed phase that must
// converge, and the checker judges all that the clients saw.
package sim

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/workload"
	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// MaxOutage keeps an outage within the dedup window, which the checker assumes.
const MaxOutage = 30 * 24 * time.Hour

// Options chooses a run.
type Options struct {
	Seed uint64
	// Outage, if set, takes one region away for that long.
	Outage time.Duration
	// Membership changes the members in this run, as some seeds do anyway.
	Membership bool
	// Orders has orders placed, changed, cancelled and shipped under a claim, as some seeds do anyway.
	Orders bool
	// Upgrade founds the mesh at the first versions and upgrades it, as some seeds do anyway.
	Upgrade bool
	// Views lets a majority go on alone in this run, as most seeds do anyway.
	Views bool
	// Lopsided adds valid input that costs far more than its size.
	Lopsided bool
	// Log gets the run's story.
	Log io.Writer
}

// Result describes a run.
type Result struct {
	// Trace is a hash of all that happened. It is the same for the same Options.
	Trace     uint64
	Simulated time.Duration
	Verdicts  checker.Verdicts
	Counts
}

// Counts says how much a run has reached.
type Counts struct {
	// Events have settled, and Trims are the segments that retention deleted.
	Events, Faults, Restarts, Trims int
	// Epochs are the changes of members that took effect, and Joins the snapshots that were installed.
	Epochs, Joins int
	// Upgrades are the meshes that were founded at the first versions, and ended at this program's.
	Upgrades int
	// Views are the changes of view, and Majorities the regions that were seen to settle without a minority.
	Views, Majorities int
	// StateFaults are the commits of a store that failed or were torn.
	StateFaults int
	// SlowReads are the events that slow consumers took.
	SlowReads int
	// MostWork is the most that one step of a fold has read and written, in bytes.
	MostWork int
}

// Add adds another run's counts.
func (c *Counts) Add(more Counts) {
	c.Events += more.Events
	c.Faults += more.Faults
	c.Restarts += more.Restarts
	c.Trims += more.Trims
	c.Epochs += more.Epochs
	c.Joins += more.Joins
	c.Upgrades += more.Upgrades
	c.Views += more.Views
	c.Majorities += more.Majorities
	c.StateFaults += more.StateFaults
	c.SlowReads += more.SlowReads
	c.MostWork = max(c.MostWork, more.MostWork)
}

// Run simulates one seed. Its error tells of a broken promise, a panic, or a
// region that stopped or refused without cause.
func Run(opts Options) (Result, error) {
	dir, err := scratchDir()
	if err != nil {
		return Result{}, err
	}
	w := newWorld(opts, dir)
	w.run()
	result := Result{Trace: w.trace.Sum64(), Simulated: w.now, Verdicts: w.verdicts, Counts: w.counts}
	return result, errors.Join(w.failure, w.verdicts.Err(), os.RemoveAll(dir))
}

// scratchDir makes room for the bbolt files, in memory if the machine offers that.
func scratchDir() (string, error) {
	const pattern = "replicator-sim-"
	dir, err := os.MkdirTemp("/dev/shm", pattern)
	if err != nil {
		dir, err = os.MkdirTemp("", pattern)
		if err != nil {
			return "", fmt.Errorf("make a directory for the simulator: %w", err)
		}
	}
	return dir, nil
}

func newWorld(opts Options, dir string) *world {
	w := &world{chance: chance{rand.New(rand.NewPCG(opts.Seed, 3))}, opts: opts, dir: dir, trace: fnv.New64a()}
	w.plan = newPlan(w.chance, opts)
	w.plan.membership, w.doubled = w.plan.membership || opts.Membership, map[member.Member]bool{}
	if opts.Lopsided {
		w.plan.fitLopsided(w.chance)
	}
	w.plan.upgrade = w.plan.upgrade || opts.Upgrade
	w.furthest.hashes = map[vclock.Origin]batch.Hash{}
	w.suspends = !w.plan.upgrade
	load := workload.Vary(opts.Seed, w.plan.members)
	load.Present = w.plan.views && !w.plan.upgrade
	load.Saga = load.Saga || opts.Orders
	load.Cancels = load.Saga && !w.plan.upgrade && (opts.Orders || opts.Seed%4 > 0)
	if opts.Lopsided {
		load = load.WithLopsided()
	}
	load.StepTimeout, load.SettledOnly = w.plan.stepTimeout, w.plan.retention > 0
	w.load = workload.New(load)
	w.judged = w.load.Config()
	w.judged.Regions = slices.Concat(w.plan.members, newNames)
	w.judged.Retention, w.judged.Views = w.plan.retention, w.plan.views
	w.judged.Leases = w.plan.suspendAfter > 0 && w.suspends
	w.check = checker.New(w.judged)
	for _, name := range newNames {
		w.check.SetMember(name, false)
	}
	for _, name := range w.plan.members {
		w.addNode(name, w.plan.members)
	}
	if w.plan.upgrade {
		w.foundAtFirstVersion()
	}
	return w
}

// script is the course of every run.
func (w *world) script() {
	p := &w.plan
	w.note("%d regions for %s in steps of up to %s, with a retention of %s and these rules:\n%s", len(p.members), p.length, p.quantum, p.retention, w.load.Rules())
	if w.oneIn(4) {
		w.strike()
	}
	w.applyFirstRules()
	w.startClients()
	w.spawn(w.strikeOften)
	if p.membership {
		w.changeMembers()
	}
	if p.upgrade {
		w.spawn(w.upgrade)
	}
	if p.upgrade && p.suspendAfter > 0 {
		w.spawn(w.suspendOnceSwitched)
	}
	if w.opts.Outage > 0 {
		w.sleep(p.length / 2)
		w.longOutage()
	}
	w.sleep(p.length)
	w.heal()
	// A majority is one of the members, so the operator must first have mended those.
	if p.views && (!p.membership || w.awaitRest()) {
		w.loseMinority()
	}
	if w.awaitRest() {
		w.collect()
	}
}
