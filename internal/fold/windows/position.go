package windows

import (
	"cmp"

	"replicator/vclock"
)

// position is where a batch stands in settled order. Only the stamps and regions of its places count.
type position struct {
	// at is the batch's own place. anchor is that of the batch which brought it if it was late, and else the same.
	at, anchor vclock.Place
}

func (p position) isLate() bool { return p.at.Stamp != p.anchor.Stamp }

func (p position) logTime() vclock.Stamp { return p.anchor.Stamp }

func (p position) before(q position) bool {
	return cmp.Or(compareBatches(p.anchor, q.anchor), compareBatches(p.at, q.at)) < 0
}

func compareBatches(a, b vclock.Place) int {
	return cmp.Or(cmp.Compare(a.Stamp, b.Stamp), cmp.Compare(a.Origin.Region, b.Origin.Region))
}
