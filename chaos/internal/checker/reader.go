package checker

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Feed says what a reader reads. It starts at the oldest event, and follows its cursor.
type Feed struct {
	Stream string
	// Settled asks for settled order, which is the only one of a derived stream.
	Settled bool
	// Home says that it reads with scope=home, and Filtered that it reads only some types or a shard.
	Home, Filtered bool
}

// Reader is one client that follows one cursor, in any regions, a page at a time.
type Reader struct {
	c *Checker
	Feed
	stream *stream
	seen   set
	ids    map[string]bool // of a derived stream
	count  int
	// region is where it read last, and moved says that it has read in two, or in two histories of one.
	region int
	moved  bool
	last   place
	views  []view
}

// view is how far a reader has come with one region.
type view struct {
	losses int
	// seq is the last number that it read of that origin, in the given one of its histories.
	seq     uint64
	history int
	// latest is the latest publish to the region that it has read from, and witness the event.
	latest  moment
	witness uint32
	// readOnFork says that it has read there on a fork, so that its cursor may cover numbers of the other branch.
	readOnFork bool
	// probed counts how many of the events known to be in the region have been checked against this reader.
	probed int
}

// Reader starts a reader.
func (c *Checker) Reader(f Feed) *Reader {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := &Reader{c: c, Feed: f, stream: c.stream(f.Stream), region: -1, views: make([]view, len(c.regions))}
	if r.stream.derived {
		r.Settled, r.ids = true, map[string]bool{}
	}
	return r
}

func (r *Reader) whole() bool { return !r.Home && !r.Filtered }

func (r *Reader) String() string {
	order := "live"
	if r.Settled {
		order = "settled"
	}
	return fmt.Sprintf("a %s reader in %s", order, r.c.cfg.Regions[r.region])
}

// Read is one request for a page.
type Read struct {
	r      *Reader
	region int
	losses int
	forked bool
	// due has a moment for each region. The region that is read must have all that the other held by then.
	due []moment
}

// Begin records that the reader asks a region for its next page. Call it before
// the request leaves. A read that fails needs no further call.
func (r *Reader) Begin(region string) Read {
	c := r.c
	c.mu.Lock()
	defer c.mu.Unlock()
	i := c.index(region)
	due := slices.Clone(c.regions[i].reached)
	due[i] = c.sends + 1
	// What is learnt while this read is under way has the same moment as what is known now.
	c.sends++
	return Read{r: r, region: i, losses: c.losses, forked: c.regions[i].forked, due: due}
}

// Got records the page, and keeps no reference to it. An empty page says that
// the reader is at the end. In live order that is a probe: it must have met all
// that the region is known to hold, and all that came before any event that was
// read there, in whichever stream.
func (p Read) Got(events [][]byte) {
	r, c := p.r, p.r.c
	var page []delivery
	if !r.stream.derived {
		page = c.parse(events)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	r.moved = r.moved || r.region >= 0 && (r.region != p.region || r.views[p.region].losses != len(c.regions[p.region].ended))
	r.region = p.region
	for i, region := range c.regions {
		if v := &r.views[i]; v.losses != len(region.ended) {
			*v = view{losses: len(region.ended), history: v.history, seq: v.seq, readOnFork: v.readOnFork}
		}
	}
	r.views[p.region].readOnFork = r.views[p.region].readOnFork || p.forked
	for i, region := range c.regions {
		// A peer may hold the other branch too.
		r.views[i].readOnFork = r.views[i].readOnFork || r.moved && region.forked
	}
	for i, raw := range events {
		if r.stream.derived {
			r.takeDerived(raw)
		} else {
			r.take(page[i], raw, p.losses == c.losses)
		}
	}
	c.found.checked(Once, len(events))
	if len(page) > 0 {
		c.found.checked(Causal, len(page))
	} else if len(events) == 0 && !r.Settled && r.whole() && p.losses == c.losses {
		r.probe(p.due)
	}
}

// Finish says that the reader, which has no filter and has read in one region
// only, got its empty page after the mesh had come to rest. It reads no more.
func (r *Reader) Finish() {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	if r.region < 0 || r.moved || !r.whole() {
		panic("checker: a final feed must be read whole, and in one region")
	}
	r.stream.finals = append(r.stream.finals, r)
}

// take judges one event. It is fresh unless a disk was lost while it was on its way.
func (r *Reader) take(d delivery, raw []byte, fresh bool) {
	c := r.c
	if d.command != "" {
		d.n = c.numberCommand(r.stream, d.command)
		if r.Settled && strings.HasPrefix(r.Stream, "saga.") {
			c.results.decided[gjson.GetBytes(raw, "data.command").Str] = true
			c.learnCourse(raw, d.origin)
		}
		cmd := &c.named[d.n&^commandBit]
		cmd.origins |= 1 << d.origin
		cmd.settled = cmd.settled || r.Settled
		cmd.mayBeLost = !cmd.settled && (cmd.mayBeLost || len(c.regions[d.origin].ended) > 0)
	} else if d.flaw == "" {
		d.flaw = c.admit(r.stream, d)
	}
	if d.flaw != "" {
		c.found.add(Durable, "%s got from %s an event that %s: %s", r, r.Stream, d.flaw, excerpt(raw))
		return
	}
	if r.Settled && r.whole() {
		r.extendOrder(d)
	}
	replayed := c.displaced(d)
	if v := &r.views[d.origin]; d.command == "" && !replayed && v.history != c.regions[d.origin].history(d.n) {
		v.history, v.seq = c.regions[d.origin].history(d.n), 0
	}
	if r.seen.has(d.n) {
		metTwin := r.moved && c.mayHaveTwin(d.n) && d.seq > r.views[d.origin].seq
		if r.Settled || !metTwin && !replayed {
			c.found.add(Once, "%s got %s twice", r, c.describe(d.n))
		}
		if !replayed {
			r.views[d.origin].seq = max(r.views[d.origin].seq, d.seq)
		}
		return
	}
	r.seen.add(d.n)
	r.checkOrder(d)
	if d.command != "" {
		return
	}
	e, here := &c.events[d.n], c.regions[r.region]
	if r.Settled {
		e.flags = e.flags&^mayBeLost | wasSettled
		if !c.cfg.Views {
			c.allHold(d.n)
		}
	}
	if fresh {
		c.holds(r.region, d.n)
		if origin := c.regions[d.origin]; !e.is(mayMove) && origin.history(d.n) == len(origin.ended) {
			c.holds(d.origin, d.n)
			here.reached[d.origin] = max(here.reached[d.origin], origin.sent[d.n])
		}
	}
}

func (c *Checker) numberCommand(s *stream, id string) uint32 {
	n, ok := c.commands[s.name+" "+id]
	if !ok {
		n = uint32(len(c.named)) | commandBit
		c.commands[s.name+" "+id] = n
		c.named = append(c.named, command{id: id, stream: s})
	}
	return n
}

// admit notes a copy of a client's event, or says why there can be no such copy.
func (c *Checker) admit(s *stream, d delivery) (flaw string) {
	if int(d.n) >= len(c.events) || !c.events[d.n].is(wasSent) || c.events[d.n].stream != s.index {
		return "nobody sent to that stream"
	}
	e := &c.events[d.n]
	if c.regions[d.origin].sent[d.n] == 0 && !e.is(mayMove) {
		return "nobody sent to its origin"
	}
	if !e.is(wasRead) {
		e.flags |= wasRead
		e.origin, e.seq, e.stamp = uint8(d.origin), d.seq, d.stamp
		return ""
	}
	var buf [4]place
	places := c.places(buf[:], d.n)
	i := slices.IndexFunc(places, func(p place) bool { return p.origin == d.origin })
	switch {
	case e.is(mayMove):
	case i < 0:
		c.twins[d.n] = append(c.twins[d.n], d.place)
	case places[i] != d.place:
		return fmt.Sprintf("was read before as number %d of that origin, with the stamp %s", places[i].seq, stampText(places[i].stamp))
	}
	return ""
}
