package batch

import (
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/base/member"
	"replicator/vclock"
)

// Cut ends the forked history of a member. Seq is the last number that the branches share.
type Cut struct {
	Member member.Member
	Seq    uint64
}

// Cuts is sorted by member. What lies past a cut is void: it never settles, and a
// dependency on it counts as met. Methods never change it, so it can be shared.
type Cuts []Cut

// Void reports whether d lies past its origin's cut.
func (cs Cuts) Void(d vclock.Dot) bool { return cs.Clamp(d) != d }

// Clamp moves d back to its origin's cut, if it lies past one.
func (cs Cuts) Clamp(d vclock.Dot) vclock.Dot {
	for _, c := range cs {
		if c.Member == member.Of(d.Origin) {
			d.Seq = min(d.Seq, c.Seq)
		}
	}
	return d
}

// ClampAll is Clamp for a clock.
func (cs Cuts) ClampAll(c vclock.Clock) (clamped vclock.Clock) {
	if len(cs) == 0 || !slices.ContainsFunc(c, cs.Void) {
		return c
	}
	for _, d := range c {
		clamped = clamped.With(cs.Clamp(d))
	}
	return clamped
}

// Merge keeps the earlier cut of each member.
func (cs Cuts) Merge(other Cuts) Cuts {
	for _, c := range other {
		i, found := slices.BinarySearchFunc(cs, c.Member, func(c Cut, m member.Member) int { return c.Member.Compare(m) })
		if !found {
			cs = slices.Concat(cs[:i], Cuts{c}, cs[i:])
		} else if c.Seq < cs[i].Seq {
			cs = slices.Concat(cs[:i], Cuts{c}, cs[i+1:])
		}
	}
	return cs
}

// Cover reports whether cs voids all that other does.
func (cs Cuts) Cover(other Cuts) bool { return slices.Equal(cs.Merge(other), cs) }

// Write encodes the cuts for ReadCuts.
func (cs Cuts) Write(w *codec.Writer) {
	w.Len(len(cs))
	for _, c := range cs {
		w.Member(c.Member)
		w.Uint(c.Seq)
	}
}

// ReadCuts decodes what Cuts.Write wrote.
func ReadCuts(r *codec.Reader) (cs Cuts) {
	for range r.Len() {
		cs = cs.Merge(Cuts{{r.Member(), r.Uint()}})
	}
	return cs
}
