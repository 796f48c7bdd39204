package checker

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"replicator/internal/base/wire"
)

// FaultKind says what a fault excuses, and who must notice it.
type FaultKind int

const (
	// Down is a region that is stopping, stopped or starting. Its publishes may
	// fail, and every other member must notice.
	Down FaultKind = iota
	// LinkDown is a link, partitioned or silent, over which Region cannot pull from Peer.
	// Region must notice. A partition in both directions is two faults.
	LinkDown
	// DiskFault is an injected error, stall or lack of room. Region's publishes may fail.
	DiskFault
	// Alarming is any other fault that Region must notice.
	Alarming
	// SmallDisk is a disk in Region that may fill. From then on any member may
	// refuse publishes for lack of room, since what it knows of that disk may be stale.
	SmallDisk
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
	s := sample{at: at, alarmed: len(status.Alarms) > 0, epoch: status.Epoch, outside: slices.Clone(status.Removing)}
	for _, name := range c.cfg.Regions {
		if len(status.Members) > 0 && !slices.Contains(status.Members, name) {
			s.outside = append(s.outside, name)
		}
	}
	for _, p := range status.Peers {
		if p.State == wire.PeerDown {
			s.down = append(s.down, p.Region)
		}
	}
	r.samples = append(r.samples, s)
}

// sample is what one status showed.
type sample struct {
	at      time.Time
	alarmed bool
	down    []string
	// outside has the regions that are no members there, or are being removed.
	outside []string
	epoch   uint16
}

// shows reports whether the status told of the fault. Another link's alarm does not.
func (s sample) shows(f Fault) bool {
	switch f.Kind {
	case Down:
		return s.alarmed && slices.Contains(s.down, f.Region)
	case LinkDown:
		return s.alarmed && slices.Contains(s.down, f.Peer)
	default:
		return s.alarmed
	}
}

// Stopped records that a region stopped, or would not start, of its own accord,
// with what it printed. The caller also reports it to Fault, as Down.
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
	c.found.checked(Bounded, 1)
	if bytes > c.cfg.HeapLimit {
		c.found.add(Bounded, "%s had a heap of %.1f MiB at %s, and the limit is %.1f MiB", region, float64(bytes)/(1<<20), timeText(at), float64(c.cfg.HeapLimit)/(1<<20))
	}
}

func (c *Checker) mustNotice(r *region, p *period) bool {
	gone := func(name string) bool { return name != "" && c.regions[c.index(name)].removed }
	if r.removed || gone(p.Region) || gone(p.Peer) || p.Kind == DiskFault || p.Kind == SmallDisk {
		return false
	}
	return (p.Kind == Down) != (p.Region == r.name)
}

// judgeStatus checks each status against each fault of its time.
func (c *Checker) judgeStatus(out *report) {
	for _, r := range c.regions {
		due := slices.DeleteFunc(slices.Clone(c.faults), func(p *period) bool { return !c.mustNotice(r, p) })
		// A region that has just started has had no time to notice, nor has one that has just got a new peer.
		var epoch uint16
		var changed time.Time
		for _, s := range r.samples {
			if s.epoch != epoch {
				epoch, changed = s.epoch, s.at
			}
			since := s.at.Add(-c.cfg.Grace)
			fresh := slices.ContainsFunc(c.faults, func(p *period) bool { return p.Kind == Down && p.Region == r.name && p.overlaps(since, s.at) })
			for _, p := range due {
				switch {
				case !p.overlaps(s.at, s.at), p.Kind == Down && slices.Contains(s.outside, p.Region), slices.Contains(s.outside, p.Peer):
				case s.shows(p.Fault):
					out.checked(Loud, 1)
				case !fresh && (changed.Before(since) || !c.readmitted(p.Fault)) && p.from.Before(since) && (!p.ended || p.to.After(s.at)):
					out.add(Loud, "the status of %s at %s did not show %s of %s (an alarm: %t; peers down: %v)",
						r.name, timeText(s.at), s.at.Sub(p.from).Round(time.Millisecond), p.describe(), s.alarmed, s.down)
				}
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
