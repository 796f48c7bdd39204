package checker

import (
	"time"
)

func stampText(stamp int64) string { return timeText(time.Unix(0, stamp)) }

// checkOrder judges the place of an event that is new to the reader.
func (r *Reader) checkOrder(d delivery) {
	c, v := r.c, &r.views[d.origin]
	if c.displaced(d) {
		return
	}
	if d.seq <= v.seq {
		c.found.add(Causal, "%s got %s, which is number %d of %s, after number %d", r, c.describe(d.n), d.seq, c.cfg.Regions[d.origin], v.seq)
	}
	v.seq = max(v.seq, d.seq)
	if d.command != "" {
		return
	}
	// With scope=home, the copy that came first may have had another home.
	if !r.Home || !c.mayHaveTwin(d.n) {
		for i, region := range c.regions {
			if held := region.held[d.n]; held != 0 && held <= r.views[i].latest {
				c.found.add(Causal, "%s got %s after %s, though %s held the former before it was sent the latter", r, c.describe(d.n), c.describe(r.views[i].witness), region.name)
				break
			}
		}
	}
	if sent := c.regions[d.origin].sent[d.n]; sent > v.latest {
		v.latest, v.witness = sent, d.n
	}
}

// probe judges a live reader that has come to the end.
func (r *Reader) probe(due []moment) {
	c := r.c
	for i, region := range c.regions {
		v, held := &r.views[i], r.stream.held[i]
		for ; v.probed < len(held) && region.held[held[v.probed]] <= due[i]; v.probed++ {
			switch n := held[v.probed]; {
			case r.seen.has(n), c.events[n].is(mayMove), r.mayHaveSkipped(n):
			case i == r.region:
				c.found.add(Durable, "%s came to the end without %s, which that region was known to hold", r, c.describe(n))
			default:
				c.found.add(Causal, "%s came to the end without %s, though an event that %s accepted after it had been read there", r, c.describe(n), region.name)
			}
		}
	}
}

// extendOrder checks a settled feed against the one sequence of which all settled feeds must be prefixes.
func (r *Reader) extendOrder(d delivery) {
	c, s := r.c, r.stream
	switch {
	case r.count == 0 || d.stamp >= r.last.stamp:
		r.last = d.place
	case c.cfg.Views:
		c.results.overtaken.add(d.n)
	default:
		c.found.add(Convergent, "%s got %s, stamped %s, after an event stamped %s", r, c.describe(d.n), stampText(d.stamp), stampText(r.last.stamp))
	}
	if r.count == len(s.order) {
		s.order = append(s.order, d.n)
		c.noteSettled(s.name, d)
	} else if first := s.order[r.count]; first != d.n {
		c.found.add(r.blame(), "%s got %s at place %d of the settled order, where %s had been read", r, c.describe(d.n), r.count, c.describe(first))
	}
	r.advance()
}

// blame names the promise that a different event at the reader's place breaks.
func (r *Reader) blame() Promise {
	if r.count < r.stream.longest[r.region] {
		return Final
	}
	return Convergent
}

func (r *Reader) advance() {
	r.count++
	r.stream.longest[r.region] = max(r.stream.longest[r.region], r.count)
	r.c.found.checked(Final, 1)
}

// judgeStamps checks causality across streams: an event is stamped after all
// that its origin was known to hold when it was sent.
func (c *Checker) judgeStamps(out *report) {
	type floor struct {
		stamp int64
		event uint32
	}
	var places []place
	for i, region := range c.regions {
		floors := make([]floor, c.sends+2)
		for n, held := range region.held {
			// The region may hold an earlier twin that nobody has read, unless the earliest is sure to have settled.
			if e := &c.events[n]; held == 0 || !e.is(wasRead) || e.is(mayMove) || (!e.is(wasSettled) || c.cfg.Views) && c.mayHaveTwin(uint32(n)) {
				continue
			}
			places = c.places(places, uint32(n))
			first := places[0].stamp
			for _, p := range places {
				first = min(first, p.stamp)
			}
			if first > floors[held].stamp {
				floors[held] = floor{first, uint32(n)}
			}
		}
		for m := 1; m < len(floors); m++ {
			if floors[m-1].stamp > floors[m].stamp {
				floors[m] = floors[m-1]
			}
		}
		for n, sent := range region.sent {
			if sent == 0 || c.events[n].is(mayMove) {
				continue
			}
			places = c.places(places, uint32(n))
			for _, p := range places {
				if f := floors[sent]; p.origin == i && f.stamp != 0 && p.stamp <= f.stamp {
					out.add(Causal, "%s stamped %s %s, though it already held %s, stamped %s", region.name, c.describe(uint32(n)), stampText(p.stamp), c.describe(f.event), stampText(f.stamp))
				}
			}
		}
	}
}
