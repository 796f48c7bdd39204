package salvage

import (
	"replicator/internal/base/member"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// branch is the stranded part of one origin's history.
type branch struct {
	// after is the last event before it.
	after vclock.Dot
	// as is the origin under which it is published again. If the history forked, that is made from the
	// hash of the branch's first batch, and so is alike in every region that holds it.
	as vclock.Origin
}

// branches holds the stranded branch of each origin that has one.
type branches map[vclock.Origin]branch

// note begins an origin's branch at its first stranded batch.
func (bs branches) note(b *batch.Batch, j *journal.Journal) {
	if _, known := bs[b.Origin]; known {
		return
	}
	held := j.Heads().Of(b.Origin).Seq
	br := branch{vclock.Dot{Origin: b.Origin, Seq: min(held, b.First-1)}, b.Origin}
	if held >= b.First || j.Cuts().Void(b.Last()) {
		br.as = member.Of(b.Origin).Origin(b.Hash.Short())
	}
	bs[b.Origin] = br
}

// dot returns the name of the i-th event of a stranded batch.
func (bs branches) dot(b *batch.Batch, i int) vclock.Dot {
	return vclock.Dot{Origin: bs[b.Origin].as, Seq: b.First + uint64(i)}
}

// clock returns the clock of a stranded batch, without claims to events of another branch.
func (bs branches) clock(b *batch.Batch) (c vclock.Clock) {
	for _, d := range b.Clock() {
		if br, stranded := bs[d.Origin]; stranded && d.Seq > br.after.Seq {
			c, d.Origin = c.With(br.after), br.as
		}
		c = c.With(d)
	}
	return c
}
