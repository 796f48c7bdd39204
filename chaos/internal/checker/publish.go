package checker

import (
	"slices"
	"strings"
	"time"

	"replicator/internal/base/wire"
)

// Ack is the level of acknowledgement that a publish asks for.
type Ack int

// The levels.
const (
	AckLocal Ack = iota
	AckRemote
	AckAll
)

// String returns the level as the API spells it.
func (a Ack) String() string { return [...]string{"local", "remote", "all"}[a] }

// Publish is one request. An event belongs to one stream for good.
type Publish struct {
	Region, Stream string
	// Numbers names the events in the Catalog. Nobody may change it after Send.
	Numbers []uint32
	Ack     Ack
}

// Sent is a publish that has left. Call one of its methods, once, or none if the run ends first.
type Sent struct {
	c *Checker
	Publish
	region   int
	moment   moment
	from, to time.Time
	// known counts the events that the region must call duplicates.
	known            int
	losses, history  int
	refused, removed bool
	detail           string
}

// Send records a publish. Call it before the request leaves.
func (c *Checker) Send(p Publish, at time.Time) *Sent {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sends++
	s := &Sent{c: c, Publish: p, region: c.index(p.Region), moment: c.sends, from: at, losses: c.losses}
	r, stream := c.regions[s.region], c.stream(p.Stream)
	s.history = len(r.ended)
	for _, n := range p.Numbers {
		c.grow(n)
		e := &c.events[n]
		if e.is(wasSent) {
			e.flags |= wasResent
		}
		e.flags |= wasSent
		e.stream = stream.index
		e.attempts++
		if r.forked {
			e.flags |= mayMove
		}
		if r.held[n] != 0 && !e.is(mayMove) || r.sent[n] == s.moment {
			s.known++
		}
		if r.sent[n] == 0 {
			r.sent[n] = s.moment
		}
	}
	return s
}

// Answered records that the publish was acknowledged.
func (s *Sent) Answered(receipt wire.Receipt) {
	c := s.c
	c.mu.Lock()
	defer c.mu.Unlock()
	possible := 0
	for _, n := range s.Numbers {
		e := &c.events[n]
		if e.attempts > 1 {
			possible++
		}
		e.flags |= wasAcked
		if s.Ack != AckLocal && len(c.regions) > 1 {
			e.flags &^= mayBeLost
			if !e.is(sawLoss) {
				e.flags |= onTwoDisks
			}
		}
		if s.history != len(c.regions[s.region].ended) {
			continue // the answer may be from a disk that is gone
		}
		c.holds(s.region, n)
		if s.Ack == AckAll {
			c.allHold(n)
		}
	}
	c.found.checked(Available, 1)
	c.found.checked(Once, 1)
	switch got := receipt.Duplicates; {
	case receipt.Accepted+got != len(s.Numbers):
		c.found.add(Once, "%s answered a publish of %d events to %s with %d accepted and %d duplicates", s.Region, len(s.Numbers), s.Stream, receipt.Accepted, got)
	case got < s.known && s.losses == c.losses:
		c.found.add(Once, "%s reported %d duplicates in the publish that starts with %s, but already held %d of its events", s.Region, got, c.describe(s.Numbers[0]), s.known)
	case got > possible:
		c.found.add(Once, "%s reported %d duplicates in the publish that starts with %s, but only %d of its events can have been stored before", s.Region, got, c.describe(s.Numbers[0]), possible)
	}
}

// Failed records that the publish got an error or no answer. The text of err
// must hold the region's own words, if there were any: "nothing was stored"
// makes it a refusal, and after anything else the events may be stored, all or none.
func (s *Sent) Failed(err error, at time.Time) {
	c := s.c
	c.mu.Lock()
	defer c.mu.Unlock()
	s.to, s.detail = at, err.Error()
	s.removed = c.regions[s.region].removed || c.regions[s.region].forked
	s.refused = strings.Contains(strings.ToLower(s.detail), "nothing was stored")
	if s.refused {
		for _, n := range s.Numbers {
			c.events[n].attempts--
		}
	}
	c.failed = append(c.failed, s)
}

// The words in which a region names a limit that the promise allows.
var (
	noRoom   = []string{"the request needs up to", "of the disk is free"}
	overload = []string{"requests are waiting for the disk", "requests in flight is used up", "are still arriving, which is the limit"}
)

func (s *Sent) says(reasons []string) bool {
	return slices.ContainsFunc(reasons, func(r string) bool { return strings.Contains(s.detail, r) })
}

// excused reports whether the failure leaves the region available.
func (s *Sent) excused() bool {
	if s.removed && strings.Contains(s.detail, "has been removed from its mesh") || s.says(overload) {
		return true
	}
	if s.says(noRoom) && slices.ContainsFunc(s.c.faults, func(p *period) bool { return p.Kind == SmallDisk && !p.from.After(s.to) }) {
		return true
	}
	// Only the wait for other regions may fail, and the answer then says that the events are here.
	if s.Ack != AckLocal && strings.Contains(s.detail, "are stored here") {
		return true
	}
	return slices.ContainsFunc(s.c.faults, func(p *period) bool {
		return p.Region == s.Region && (p.Kind == Down || p.Kind == DiskFault) && p.overlaps(s.from, s.to)
	})
}

// judgeFailures judges the publishes that were not acknowledged.
func (c *Checker) judgeFailures(out *report) {
	for _, s := range c.failed {
		out.checked(Available, 1)
		if !s.excused() {
			out.add(Available, "%s was running, but a publish to %s at %s failed: %s", s.Region, s.Stream, timeText(s.from), s.detail)
		}
		// An event that no other publish can have stored shows whether this request was stored.
		witness := slices.IndexFunc(s.Numbers, func(n uint32) bool {
			e := &c.events[n]
			return e.is(wasRead) && (s.refused && e.attempts == 0 || !s.refused && e.attempts == 1 && !e.is(mayBeLost))
		})
		if witness < 0 {
			continue
		}
		stored := c.describe(s.Numbers[witness])
		if s.refused {
			out.add(Durable, "%s refused %s, and it was stored all the same: %s", s.Region, stored, s.detail)
			continue
		}
		missing := slices.IndexFunc(s.Numbers, func(n uint32) bool { return !c.events[n].is(wasRead | mayBeLost) })
		if missing >= 0 && len(c.finals(c.stream(s.Stream))) > 0 {
			out.add(Durable, "an unanswered publish to %s was stored in part: %s is there, and %s is not", s.Region, stored, c.describe(s.Numbers[missing]))
		}
	}
}

func timeText(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.999999999Z") }
