package checker

import (
	"cmp"
	"slices"
)

// DiskLost says that a region's disk has just been destroyed, or restored from a copy
// of unknown age. An event that no other disk is known to hold may then be missing,
// though from all members alike. One that was sent there, and is not known to have
// settled, may come again under a new origin, so only its settled place is judged.
// Call it once the region has stopped, and before it starts again.
func (c *Checker) DiskLost(region string) { c.RolledBack(Copy{region: region}) }

// Copy is the moment at which a region's disk was copied.
type Copy struct {
	region string
	at     moment
}

// Copy records that a region's disk is copied now.
func (c *Checker) Copy(region string) Copy {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sends++
	return Copy{region, c.sends}
}

// RolledBack is DiskLost for a disk that is restored from a copy, whose events must not be lost.
func (c *Checker) RolledBack(to Copy) {
	c.mu.Lock()
	defer c.mu.Unlock()
	lost := c.leave(to.region)
	c.destroyed = true
	for n := range c.events {
		if lost.kept[n] > to.at {
			lost.kept[n] = 0
		}
		e := &c.events[n]
		if e.is(mayMove) && !e.is(onTwoDisks|wasSettled) && !c.heldAnywhere(n) {
			e.flags |= mayBeLost
		}
		e.flags = e.flags&^onTwoDisks | sawLoss
	}
}

// GaveUpHistory says that survivors held two histories of a region that was rolled back, and one was dropped.
func (c *Checker) GaveUpHistory() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gaveUp = true
}

// Forked says that a region goes on under a history that its peers may refuse. Until
// it has Joined, what it takes may come again under a new origin too.
func (c *Checker) Forked(region string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.regions[c.index(region)].forked = true
}

// Joined says that a region has become a member from a snapshot. What its earlier
// files hold may come again under a new origin, and none of it may be lost.
// Call it before the region starts.
func (c *Checker) Joined(region string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.leave(region)
	r.removed, r.forked = false, false
}

// leave ends one history of a region.
func (c *Checker) leave(name string) *region {
	i := c.index(name)
	r := c.regions[i]
	c.losses++
	r.ended = append(r.ended, c.sends)
	r.state = nil
	for n, held := range r.held {
		if r.kept[n] == 0 {
			r.kept[n] = held
		}
		// An event may have settled as its twin, and not as this copy.
		if e := &c.events[n]; c.mayStrand(r, n) && (!e.is(wasSettled) || c.mayHaveTwin(uint32(n))) {
			e.flags |= mayMove
		}
	}
	clear(r.held)
	clear(r.reached)
	for _, s := range c.streams {
		s.held[i] = nil
		s.finals = slices.DeleteFunc(s.finals, func(r *Reader) bool { return r.region == i })
	}
	for k := range c.named {
		if cmd := &c.named[k]; !cmd.settled && cmd.origins&(1<<i) != 0 {
			cmd.mayBeLost = true
		}
	}
	return r
}

// mayStrand reports whether event n was sent to r, or to a region that is being removed:
// r may hold more of that than the survivors do.
func (c *Checker) mayStrand(r *region, n int) bool {
	return slices.ContainsFunc(c.regions, func(to *region) bool { return to.sent[n] != 0 && (to == r || to.removed) })
}

// displaced reports whether a delivery may have been published again. No client sent a saga's
// event, so it counts as displaced if a copy came from a region that has had an earlier history.
func (c *Checker) displaced(d delivery) bool {
	if d.command == "" {
		return c.events[d.n].is(mayMove)
	}
	for i, r := range c.regions {
		if len(r.ended) > 0 && c.named[d.n&^commandBit].origins&(1<<i) != 0 {
			return true
		}
	}
	return false
}

// mayHaveSkipped reports whether the reader's cursor has been through a forked history of
// a region that took event n in an earlier one. The two histories use the same sequence numbers.
func (r *Reader) mayHaveSkipped(n uint32) bool {
	for i, region := range r.c.regions {
		if r.views[i].readOnFork && region.sent[n] != 0 && region.history(n) < len(region.ended) {
			return true
		}
	}
	return false
}

// history says which of a region's histories event n was first sent to. Each numbers its events anew.
func (r *region) history(n uint32) int {
	i, _ := slices.BinarySearch(r.ended, r.sent[n])
	return i
}

// readmitted reports whether a fault is about a peer that has not always been the same member.
func (c *Checker) readmitted(f Fault) bool {
	peer := c.regions[c.index(cmp.Or(f.Peer, f.Region))]
	return f.Kind != Alarming && len(peer.ended) > 0
}

func (c *Checker) heldAnywhere(n int) bool {
	return slices.ContainsFunc(c.regions, func(r *region) bool { return r.held[n] != 0 || r.kept[n] != 0 })
}

// SetMember says that a region is being removed, or is a member after all. Nothing is
// asked of one that is no member. One that never comes back also needs DiskLost.
func (c *Checker) SetMember(region string, member bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.regions[c.index(region)].removed = !member
}
