package region

import (
	"replicator/internal/fold"
	"replicator/internal/journal/ingest"
)

// What each kind of rule is taken to write for an event. These cover a keyed stream in which every
// write is in a conflict, and a join of one to one. For what writes more, the fold pauses.
var (
	keyedGrowth  = ingest.Growth{Copies: 4, PerEvent: 1024}
	joinGrowth   = ingest.Growth{Copies: 2, PerEvent: 768}
	windowGrowth = ingest.Growth{PerEvent: 64}
)

// growthTable holds the growth of each stream under some rules. It belongs to the writer.
type growthTable struct {
	rules    *fold.InForce
	byStream map[string]ingest.Growth
}

func (t *growthTable) of(rules *fold.InForce, stream string) ingest.Growth {
	if rules != t.rules {
		t.fill(rules)
	}
	return t.byStream[stream]
}

func (t *growthTable) fill(rules *fold.InForce) {
	t.rules, t.byStream = rules, map[string]ingest.Growth{}
	for name, stream := range rules.Streams {
		if stream.Conflicts != nil {
			t.add(name, keyedGrowth)
		}
	}
	for _, join := range rules.Joins {
		t.add(join.Left.Stream, joinGrowth)
		if join.Right.Stream != join.Left.Stream {
			t.add(join.Right.Stream, joinGrowth)
		}
	}
	for _, window := range rules.Windows {
		t.add(window.Input.Stream, windowGrowth)
	}
}

func (t *growthTable) add(stream string, more ingest.Growth) {
	sum, most := t.byStream[stream], t.byStream[ingest.AnyStream]
	sum = ingest.Growth{Copies: sum.Copies + more.Copies, PerEvent: sum.PerEvent + more.PerEvent}
	t.byStream[stream] = sum
	t.byStream[ingest.AnyStream] = ingest.Growth{Copies: max(most.Copies, sum.Copies), PerEvent: max(most.PerEvent, sum.PerEvent)}
}
