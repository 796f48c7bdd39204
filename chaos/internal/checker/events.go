package checker

import (
	"fmt"
	"slices"
	"strings"
)

// record is what is known of one of the clients' events.
type record struct {
	// stamp, seq and origin are those of the first copy that was read.
	stamp int64
	seq   uint64
	// attempts counts the publishes of it that may have been stored.
	attempts uint32
	stream   uint16
	origin   uint8
	flags    flags
}

type flags uint16

const (
	wasSent flags = 1 << iota
	wasResent
	wasAcked
	wasRead
	// onTwoDisks flags an event that outlives the loss of one disk.
	onTwoDisks
	// sawLoss flags an event that was sent before a disk was lost. Its remote acknowledgement may have come from that disk.
	sawLoss
	// mayBeLost flags an event of which no copy is known to have outlived a disk.
	mayBeLost
	// mayMove flags an event that may be published again, under another origin and out of order.
	mayMove
	wasSettled
)

func (r *record) is(f flags) bool { return r.flags&f != 0 }

// place is where one copy of an event was accepted.
type place struct {
	origin int
	seq    uint64
	stamp  int64
}

// command is an event that a saga put in the journal. Its number has commandBit set.
type command struct {
	id     string
	stream *stream
	// origins has a bit for each region of which a copy was read.
	origins            uint64
	settled, mayBeLost bool
}

const commandBit = 1 << 31

// stream is what is known of one stream.
type stream struct {
	name    string
	index   uint16
	derived bool
	// held lists, by region, the events in the order in which they became known to be there.
	held [][]uint32
	// order is the longest settled feed so far: numbers, or hashes if the stream is derived.
	order  []uint32
	hashes []uint64
	// longest is, by region, how much of that has been read there.
	longest []int
	finals  []*Reader
}

func (c *Checker) stream(name string) *stream {
	if i := slices.IndexFunc(c.streams, func(s *stream) bool { return s.name == name }); i >= 0 {
		return c.streams[i]
	}
	prefix, _, dotted := strings.Cut(name, ".")
	s := &stream{
		name: name, index: uint16(len(c.streams)), held: make([][]uint32, len(c.regions)), longest: make([]int, len(c.regions)),
		derived: dotted && slices.Contains([]string{"sys", "window", "join"}, prefix),
	}
	c.streams = append(c.streams, s)
	return s
}

// grow makes room for event n.
func (c *Checker) grow(n uint32) {
	for int(n) >= len(c.events) {
		c.events = append(c.events, record{})
		for _, r := range c.regions {
			r.sent, r.held, r.kept = append(r.sent, 0), append(r.held, 0), append(r.kept, 0)
		}
	}
}

// holds notes that a region is known to have event n on its disk.
func (c *Checker) holds(region int, n uint32) {
	if r := c.regions[region]; r.held[n] == 0 {
		r.held[n] = c.sends + 1
		s := c.streams[c.events[n].stream]
		s.held[region] = append(s.held[region], n)
		c.events[n].flags &^= mayBeLost
	}
}

// allHold notes that every member has event n. A region that was admitted later, or lost its disk, may not have been one at the time.
func (c *Checker) allHold(n uint32) {
	for i, r := range c.regions {
		if !r.removed && len(r.ended) == 0 {
			c.holds(i, n)
		}
	}
}

// places returns the copies of event n that have been read.
func (c *Checker) places(buf []place, n uint32) []place {
	e := &c.events[n]
	if !e.is(wasRead) {
		return buf[:0]
	}
	buf = append(buf[:0], place{int(e.origin), e.seq, e.stamp})
	if e.is(wasResent) {
		buf = append(buf, c.twins[n]...)
	}
	return buf
}

// mayHaveTwin reports whether two regions can have accepted event n.
func (c *Checker) mayHaveTwin(n uint32) bool {
	if n&commandBit != 0 || c.events[n].is(mayMove) {
		return true
	}
	count := 0
	for _, r := range c.regions {
		if r.sent[n] != 0 {
			count++
		}
	}
	return count > 1
}

func (c *Checker) describe(n uint32) string {
	if n&commandBit != 0 {
		cmd := c.named[n&^commandBit]
		return fmt.Sprintf("command %s of %s", cmd.id, cmd.stream.name)
	}
	return fmt.Sprintf("event %d of %s", n, c.streams[c.events[n].stream].name)
}

// set is a set of the numbers of events and commands.
type set [2][]uint64

func (s *set) has(n uint32) bool {
	words, i := s[n>>31], int(n&^commandBit)/64
	return i < len(words) && words[i]&(1<<(n%64)) != 0
}

func (s *set) add(n uint32) {
	words, i := &s[n>>31], int(n&^commandBit)/64
	for i >= len(*words) {
		*words = append(*words, 0)
	}
	(*words)[i] |= 1 << (n % 64)
}
