package sim

import (
	"time"

	"replicator/dedup"
	"replicator/internal/datadir"
	"replicator/internal/storage/store"
)

var regionNames = []string{"fra", "gru", "iad", "nrt", "syd"}

// plan is what a seed decides before the run begins.
type plan struct {
	// members are the founders, and membership lets them change.
	members    []string
	membership bool
	// upgrade founds the mesh at the first versions, and takes it to this program's.
	upgrade bool
	// views lets a majority go on alone: by itself after suspendAfter, or only when told to if that is zero.
	views        bool
	suspendAfter time.Duration
	// length is how long clients publish and faults strike, and quantum the longest step of time.
	length, quantum time.Duration
	// Each run has only some kinds of fault, so that those strike often and meet each other.
	faults     []func(*world)
	faultEvery time.Duration
	// publishEvery is the mean pause of a publisher.
	publishEvery time.Duration
	// retention is short enough for trimming, or zero for the default.
	retention, stepTimeout time.Duration
	// skew bounds how far off a sound wall clock is.
	skew time.Duration

	tuning datadir.Tuning
	// linger is how long ticks wait in a busy region. It spans a few steps of time, or none would ever wait.
	linger time.Duration
	// The network cuts batches into pieces of about chunk bytes, and uses only a part of the window.
	chunk, windowDivisor int
}

func newPlan(c chance, opts Options) plan {
	p := plan{
		members: regionNames[:pick(c, 2, 2, 2, 3, 3, 3, 3, 3, 4, 5)],
		quantum: c.span(20*time.Millisecond, 400*time.Millisecond),
		skew:    c.span(time.Millisecond, 2*time.Second),
		chunk:   int(c.scale(64, 64<<10)), windowDivisor: int(c.scale(1, 8192)),
		tuning: datadir.Tuning{
			SegmentSize: c.scale(2<<10, 64<<10),
			Store:       store.Options{NoSync: true, BlockSize: int(c.scale(64, 1<<10)), SegmentSize: int(c.scale(512, 16<<10)), MapSize: 1 << 20},
			Index:       dedup.Options{NoSync: true, SpillAt: int(c.scale(8, 256)), FilterCache: int(c.scale(64, 64<<10))},
		},
	}
	p.length = min(40*time.Second, p.quantum*time.Duration(c.scale(60, 240)))
	p.linger = min(time.Second, 4*p.quantum)
	p.faultEvery = p.length / time.Duration(c.scale(2, 16))
	p.publishEvery = p.length * time.Duration(len(p.members)) / time.Duration(c.scale(12, 96))
	p.stepTimeout = max(time.Second, p.quantum*time.Duration(c.scale(4, 16))).Round(time.Millisecond)
	if c.oneIn(5) {
		p.retention = c.span(3*time.Second, 8*time.Second).Round(time.Millisecond)
	}
	p.membership = c.IntN(5) < 2
	p.upgrade = c.oneIn(4)
	for len(p.faults) == 0 {
		for _, fault := range faults {
			if c.oneIn(3) {
				p.faults = append(p.faults, fault)
			}
		}
	}
	if (c.IntN(3) > 0 || opts.Views) && !opts.Lopsided {
		p.addViews(c)
	}
	return p
}

func (p *plan) addViews(c chance) {
	p.views = true
	if len(p.members) == 2 {
		p.members = regionNames[:3]
	}
	p.quantum = max(p.quantum, 100*time.Millisecond)
	if !c.oneIn(6) {
		p.suspendAfter = c.span(2*time.Second, 5*time.Second).Round(time.Millisecond)
	}
	p.length = max(p.length, 4*p.suspendAfter)
	for range 1 + len(p.faults)/4 {
		p.faults = append(p.faults, pick(c, viewFaults...), pick(c, viewFaults...))
	}
}
