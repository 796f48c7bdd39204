package checker

import "slices"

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
