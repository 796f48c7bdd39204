package region

import (
	"replicator/internal/fold"
	"replicator/internal/journal/ingest"
)

// What each kind of rule is taken to write for an event. These cover a keyed stream in which every
// write is in a conflict, a join of one to one, and a window with a result for each event. For what writes more, the fold pauses.
var (
	keyedGrowth  = ingest.Growth{Copies: 4, PerEvent: 1024}
	joinGrowth   = ingest.Growth{Copies: 3, PerEvent: 768}
	windowGrowth = ingest.Growth{PerEvent: 64}
	resultGrowth = ingest.Growth{PerKey: 768}
	sagaGrowth   = ingest.Growth{Copies: 1, PerEvent: 512}
)

// growthTable remembers the growths under the last rules that it was asked about. It belongs to the writer.
type growthTable struct {
	rules   *fold.InForce
	growths *ingest.Growths
}

func (t *growthTable) under(rules *fold.InForce) *ingest.Growths {
	if rules != t.rules {
		t.rules, t.growths = rules, growthsUnder(rules)
	}
	return t.growths
}

func growthsUnder(rules *fold.InForce) *ingest.Growths {
	byStream := map[string]ingest.Growth{}
	add := func(stream string, more ingest.Growth) {
		sum := byStream[stream]
		byStream[stream] = ingest.Growth{Copies: sum.Copies + more.Copies, PerEvent: sum.PerEvent + more.PerEvent, PerKey: sum.PerKey + more.PerKey}
	}
	for name, stream := range rules.Streams {
		if stream.Conflicts != nil {
			add(name, keyedGrowth)
		}
	}
	for _, join := range rules.Joins {
		add(join.Left.Stream, joinGrowth)
		if join.Right.Stream != join.Left.Stream {
			add(join.Right.Stream, joinGrowth)
		}
	}
	for _, window := range rules.Windows {
		add(window.Input.Stream, windowGrowth)
		if len(window.Input.Key) > 0 {
			add(window.Input.Stream, resultGrowth)
		}
	}
	for _, saga := range rules.Sagas {
		add(saga.Stream, sagaGrowth)
	}
	return &ingest.Growths{ByStream: byStream}
}
