// Package search checks the protocol of package views, over that code itself, by trying every history of a
// small mesh, and random histories of larger ones.
//
// A history is what each region has written, with what it held at each write. A region may come to hold any
// part of the history that is closed under causes, so partitions, one-way links, relays and delays are all covered
// and none is modelled. Each such part is itself a history. So it is enough to show that no single write
// takes back or reorders what had settled before it.
package search

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/membership"
	"replicator/internal/mesh/views"
	"replicator/vclock"
)

// maxRegions counts the founders and the one that may be added.
const maxRegions = 8

// cut says how many batches of each region a part of a history has.
type cut [maxRegions]uint8

func (c cut) covers(other cut) bool {
	for i := range c {
		if c[i] < other[i] {
			return false
		}
	}
	return true
}

func (c cut) merge(other cut) cut {
	for i := range c {
		c[i] = max(c[i], other[i])
	}
	return c
}

// content is what a batch holds: a record about views, one about members, an event, or nothing.
type content struct {
	vote   *views.Record
	change *membership.Record
	event  bool
}

// write is one batch.
type write struct {
	*batch.Batch
	content
	region int
	// held covers the batch itself.
	held cut
	// hash names the batch together with all its causes.
	hash uint64
}

// history has each region's batches. It is never changed.
type history struct {
	*Scenario
	writes [maxRegions][]*write
}

func (h history) whole() (c cut) {
	for i, own := range h.writes {
		c[i] = uint8(len(own))
	}
	return c
}

func (h history) size() (n int) {
	for _, own := range h.writes {
		n += len(own)
	}
	return n
}

func (h history) part(c cut) history {
	for i := range h.writes {
		h.writes[i] = h.writes[i][:c[i]]
	}
	return h
}

// lastHeld returns what a region held at its last write.
func (h history) lastHeld(region int) cut {
	if own := h.writes[region]; len(own) > 0 {
		return own[len(own)-1].held
	}
	return cut{}
}

// key names a history.
func (h history) key() (key uint64) {
	for _, own := range h.writes {
		if len(own) > 0 {
			key += own[len(own)-1].hash
		}
	}
	return key
}

func (h history) heads() (heads batch.Heads) {
	for _, own := range h.writes {
		if len(own) > 0 {
			last := own[len(own)-1]
			heads = append(heads, batch.Head{Dot: last.Last(), Stamp: last.Stamp, Deps: last.Deps})
		}
	}
	return heads
}

// since returns the batches beyond a cut, with causes first.
func (h history) since(c cut) (all []*write) {
	for i, own := range h.writes {
		all = append(all, own[c[i]:]...)
	}
	slices.SortFunc(all, func(a, b *write) int { return a.Place(0).Compare(b.Place(0)) })
	return all
}

func (h history) count(match func(*write) bool) (n int) {
	for _, own := range h.writes {
		for _, w := range own {
			if match(w) {
				n++
			}
		}
	}
	return n
}

// with returns the history after a region that holds a cut has written one more batch.
func (h history) with(region int, held cut, c content) history {
	before := h.part(held)
	heads := before.heads()
	b := &batch.Batch{Origin: h.origin(region), First: uint64(held[region]) + 1, Count: 1, Stamp: heads.Stamp() + 1 + vclock.Stamp(h.Ahead[region])}
	for _, head := range heads {
		b.Deps = append(b.Deps, batch.Dep{Dot: head.Dot})
	}
	sum := fnv.New64a()
	sum.Write(binary.AppendUvarint([]byte{byte(region)}, before.key()))
	switch {
	case c.vote != nil:
		b.Kind = batch.Control
		sum.Write(append(c.vote.Encode(), 'v'))
	case c.change != nil:
		b.Kind = batch.Control
		sum.Write(append(c.change.Encode(), 'm'))
	case c.event:
		b.Kind = batch.Events
		sum.Write([]byte{'e'})
	}
	held[region]++
	h.writes[region] = append(slices.Clip(h.writes[region]), &write{b, c, region, held, mix(sum.Sum64())})
	return h
}

// mix spreads the bits of a hash, so that sums of hashes do not collide.
func mix(x uint64) uint64 {
	x = (x ^ x>>32) * 0x9e3779b97f4a7c15
	return x ^ x>>29
}

// Regions are named a, b, c and so on.
func nameOf(region int) string { return "abcdefgh"[region : region+1] }

func (s *Scenario) member(region int) member.Member {
	if region < s.Founders {
		return member.Member{Region: nameOf(region)}
	}
	return member.Member{Region: nameOf(region), Epoch: 1}
}

func (s *Scenario) origin(region int) vclock.Origin { return s.member(region).Origin(0) }

// set returns the members that some letters name.
func (s *Scenario) set(letters string) (set member.Set) {
	for _, letter := range letters {
		set = set.Merge(member.Set{s.member(int(letter - 'a'))})
	}
	return set
}

func (w *write) name() string { return fmt.Sprintf("%s%d", w.Origin.Region, w.First) }

// String tells a history, a batch on each line.
func (h history) String() string {
	var text strings.Builder
	for _, w := range h.since(cut{}) {
		fmt.Fprintf(&text, "  %s at %d, holding %v: %s\n", w.name(), int64(w.Stamp), w.held[:h.regions()], w.describe())
	}
	return text.String()
}

func (c content) describe() string {
	switch {
	case c.event:
		return "an event"
	case c.change != nil && c.change.Fence != nil:
		return "fences " + c.change.Fence.Lost.String()
	case c.change != nil:
		return "adds " + c.change.Addition.Region
	case c.vote == nil:
		return "a tick"
	case c.vote.Kind == views.Enter:
		return fmt.Sprintf("enters view %d", c.vote.View)
	}
	ballot := fmt.Sprintf("ballot %d%s of view %d", c.vote.Ballot.Round, c.vote.Ballot.By.Region, c.vote.View)
	switch c.vote.Kind {
	case views.Promise:
		return "promises " + ballot
	case views.Accept:
		return "accepts " + ballot
	}
	return fmt.Sprintf("proposes in %s that [%s] be away", ballot, c.vote.Proposal.Next.Away)
}
