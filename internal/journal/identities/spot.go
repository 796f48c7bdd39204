package identities

import (
	"replicator/dedup"
	dedupfile "replicator/internal/storage/dedupfile"
	"replicator/vclock"
)

const (
	originBits = 16
	maxOrigins = 1 << originBits
	maxSeq     = 1<<(64-originBits) - 1
	// dotStep is the difference between the dots of two consecutive events.
	dotStep = 1 << originBits
)

// A spot is a vclock.Place packed into two words, as a dedup.Record holds it.
type spot struct {
	stamp vclock.Stamp
	dot   uint64 // the number, then the origin's index in the low originBits
}

func spotOf(r dedup.Record) spot { return spot{vclock.Stamp(r.Time), r.Value} }

func (s spot) record() dedup.Record { return dedup.Record{Time: int64(s.stamp), Value: s.dot} }
func (s spot) seq() uint64          { return s.dot >> originBits }
func (s spot) origin() uint64       { return s.dot % maxOrigins }

// origins gives each origin a small index, for the life of the file.
type origins struct {
	list  []dedupfile.Origin
	index map[vclock.Origin]uint64
}

func newOrigins(list []dedupfile.Origin) origins {
	o := origins{list: list, index: map[vclock.Origin]uint64{}}
	for i, known := range list {
		o.index[known.Origin] = uint64(i)
	}
	return o
}

func (o *origins) add(origin vclock.Origin) uint64 {
	o.index[origin] = uint64(len(o.list))
	o.list = append(o.list, dedupfile.Origin{Origin: origin})
	return o.index[origin]
}

func (o *origins) place(s spot) vclock.Place {
	return vclock.Place{Stamp: s.stamp, Dot: vclock.Dot{Origin: o.list[s.origin()].Origin, Seq: s.seq()}}
}
