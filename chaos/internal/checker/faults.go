package checker

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"replicator/internal/wire"
)

// FaultKind says what a fault excuses, and who must notice it.
type FaultKind int

const (
	// Down is a region that is stopping, stopped or starting. Its publishes may
	// fail, and every other member must notice.
	Down FaultKind = iota
	// LinkDown is a link, cut or silent, over which Region cannot pull from Peer.
	// Region must notice. A cut in both directions is two faults.
	LinkDown
	// DiskFault is an injected error, stall or lack of room. Region's publishes may fail.
	DiskFault
	// Alarming is any other fault that Region must notice.
	Alarming
)

// Fault is something that was done to the mesh.
type Fault struct {
	Kind         FaultKind
	Region, Peer string
	// What names an Alarming fault in a finding, such as "a clock 5 minutes ahead".
	What string
}

type period struct {
	Fault
	from, to time.Time
	ended    bool
}

func (p *period) overlaps(from, to time.Time) bool {
	return !p.from.After(to) && (!p.ended || !p.to.Before(from))
}

// Fault records that a fault began at a time, which may be past, and returns the
// function that records its end. A fault that is never ended lasts for good.
func (c *Checker) Fault(f Fault, at time.Time) (end func(at time.Time)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.index(f.Region)
	p := &period{Fault: f, from: at}
	c.faults = append(c.faults, p)
	return func(at time.Time) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !p.ended {
			p.to, p.ended = at, true
		}
	}
}

// Status records a region's status, which was asked for at the given time.
func (c *Checker) Status(status wire.Status, at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.regions[c.index(status.Region)]
	if len(status.Alarms) == 0 && !slices.ContainsFunc(status.Peers, func(p wire.Peer) bool { return p.State != wire.PeerUp }) {
		r.healthy = append(r.healthy, at)
	} else if slices.ContainsFunc(c.faults, func(p *period) bool { return c.mustNotice(r, p) && p.overlaps(at, at) }) {
		c.found.checked(Loud, 1)
	}
}

// Stopped records that a region stopped, or would not start, of its own accord,
// with its last words. It is Down as well, which takes a call to Fault.
func (c *Checker) Stopped(region, why string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.found.checked(Loud, 1)
	if strings.TrimSpace(why) == "" {
		c.found.add(Loud, "%s stopped without saying why", region)
	} else if strings.Contains(why, "panic: ") || strings.Contains(why, "fatal error: ") {
		c.found.add(Loud, "%s crashed instead of naming a cause: %s", region, excerpt([]byte(why)))
	}
}

// Heap records a sample of a region's heap, in bytes.
func (c *Checker) Heap(region string, bytes uint64, at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.found.checked(Bounded, 1); bytes > c.cfg.HeapLimit {
		c.found.add(Bounded, "%s had a heap of %.1f MiB at %s, and the limit is %.1f MiB", region, float64(bytes)/(1<<20), clock(at), float64(c.cfg.HeapLimit)/(1<<20))
	}
}

func (c *Checker) mustNotice(r *region, p *period) bool {
	gone := func(name string) bool { return name != "" && c.regions[c.index(name)].removed }
	if r.removed || gone(p.Region) || gone(p.Peer) || p.Kind == DiskFault {
		return false
	}
	return (p.Kind == Down) != (p.Region == r.name)
}

// judgeStatus holds each healthy status against the faults of its time.
func (c *Checker) judgeStatus(out *report) {
	for _, r := range c.regions {
		for _, at := range r.healthy {
			since := at.Add(-c.cfg.Grace)
			i := slices.IndexFunc(c.faults, func(p *period) bool {
				return p.from.Before(since) && (!p.ended || p.to.After(at)) && c.mustNotice(r, p)
			})
			// A region that has just started has had no time to notice.
			if i >= 0 && !slices.ContainsFunc(c.faults, func(p *period) bool { return p.Kind == Down && p.Region == r.name && p.overlaps(since, at) }) {
				out.add(Loud, "%s said at %s that it was healthy, after %s of %s", r.name, clock(at), at.Sub(c.faults[i].from).Round(time.Millisecond), c.faults[i].describe())
			}
		}
	}
}

func (f Fault) describe() string {
	switch f.Kind {
	case Down:
		return fmt.Sprintf("%s being down", f.Region)
	case LinkDown:
		return fmt.Sprintf("a broken link from %s", f.Peer)
	default:
		return f.What
	}
}
