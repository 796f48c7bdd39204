package checker

import "slices"

// DiskLost says that a region's disk has just been destroyed, or put back to an
// older copy. An event that no other region is known to hold may then be missing,
// though from all members alike. An event that was sent to the region may come
// again under a new origin, so only its settled place is judged from then on.
// Call it once the region has stopped, and before it starts again.
func (c *Checker) DiskLost(region string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := c.index(region)
	lost := c.regions[i]
	c.losses++
	lost.losses++
	lost.state = nil
	clear(lost.held)
	clear(lost.reached)
	for _, s := range c.streams {
		s.held[i] = nil
		s.finals = slices.DeleteFunc(s.finals, func(r *Reader) bool { return r.region == i })
	}
	for n := range c.events {
		e := &c.events[n]
		if lost.sent[n] != 0 {
			e.flags |= mayMove
		}
		if e.is(mayMove) && !e.is(onTwoDisks|wasSettled) && !c.heldAnywhere(n) {
			e.flags |= mayBeLost
		}
		e.flags &^= onTwoDisks
	}
	for k := range c.named {
		c.named[k].mayBeLost = true
	}
}

func (c *Checker) heldAnywhere(n int) bool {
	return slices.ContainsFunc(c.regions, func(r *region) bool { return r.held[n] != 0 })
}

// SetMember says that a region has been removed, or has joined again. Nothing is
// asked of one that is no member. A removal that leaves events behind also needs DiskLost.
func (c *Checker) SetMember(region string, member bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.regions[c.index(region)].removed = !member
}

// finals returns the members' final feeds of a stream.
func (c *Checker) finals(s *stream) []*Reader {
	return slices.DeleteFunc(slices.Clone(s.finals), func(r *Reader) bool { return c.regions[r.region].removed })
}

// judgeLoss looks for what is missing from the final feeds.
func (c *Checker) judgeLoss(out *report) {
	finals := make([][]*Reader, len(c.streams))
	for i, s := range c.streams {
		finals[i] = c.finals(s)
		for _, r := range finals[i] {
			if longest := max(len(s.order), len(s.hashes)); r.Settled && r.count < longest {
				out.add(r.blame(), "in the end, %s got %d events of %s, though %d had been read", r, r.count, s.name, longest)
			}
		}
	}
	checks := 0
	judge := func(n uint32, feeds []*Reader, why string, optional bool) {
		checks += len(feeds)
		lacks := slices.IndexFunc(feeds, func(r *Reader) bool { return !r.seen.has(n) })
		switch {
		case lacks < 0:
		case !optional:
			out.add(Durable, "%s was %s, but in the end %s did not get it", c.describe(n), why, feeds[lacks])
		case slices.ContainsFunc(feeds, func(r *Reader) bool { return r.seen.has(n) }):
			out.add(Convergent, "%s outlived a lost disk, but in the end %s did not get it", c.describe(n), feeds[lacks])
		}
	}
	for n := range c.events {
		if e := &c.events[n]; e.is(wasAcked) {
			judge(uint32(n), finals[e.stream], "acknowledged", e.is(mayBeLost))
		} else if e.is(wasRead) {
			judge(uint32(n), finals[e.stream], "read", e.is(mayBeLost))
		}
	}
	for k, cmd := range c.named {
		judge(uint32(k)|commandBit, finals[cmd.stream.index], "read", cmd.mayBeLost)
	}
	out.checked(Durable, checks)
}
