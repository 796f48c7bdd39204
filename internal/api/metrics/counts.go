package metrics

import (
	"maps"
	"slices"

	"replicator/internal/base/tally"
	"replicator/internal/fold/keyed"
	"replicator/internal/rules"
)

var counted = map[tally.Kind]family{
	tally.Published:         counter("published_events_total", "New events that this node has stored from clients, sources and sagas.", "stream"),
	tally.Duplicates:        counter("duplicate_events_total", "Published events that were not stored, since the region had them.", "stream"),
	tally.Replicated:        counter("replicated_events_total", "Events of other regions that this node has pulled and stored.", "origin"),
	tally.Settled:           counter("settled_events_total", "Distinct events that the fold has taken.", "stream"),
	tally.Twins:             counter("twin_events_total", "Events that the fold has dropped as twins of earlier ones.", "stream"),
	tally.ConflictsOpened:   counter("conflicts_opened_total", "Writes that have opened or joined a conflict for review.", "stream"),
	tally.ConflictsResolved: counter("conflicts_resolved_total", "Writes that have lost a conflict.", "stream"),
	tally.Late:              counter("late_events_total", "Reports in sys.late.", "rule"),
	tally.Rejected:          counter("rejected_events_total", "Reports in sys.rejected.", "rule"),
	tally.SagasStarted:      counter("sagas_started_total", "Sagas that this node has begun to drive.", "saga"),
	tally.SagasCompleted:    counter("sagas_completed_total", "Sagas that this node has driven through every step.", "saga"),
	tally.SagasCompensated:  counter("sagas_compensated_total", "Sagas that this node has finished undoing.", "saga"),
	tally.AbortsIgnored:     counter("saga_aborts_ignored_total", "Aborts that this node has reported as too late to undo their saga.", "saga"),
	tally.GroupDelivered:    counter("group_deliveries_total", "Events that this node has leased to workers, repeats included.", "group"),
	tally.GroupAcknowledged: counter("group_acknowledged_total", "Deliveries that workers have acknowledged.", "group"),
	tally.GroupDeadLetters:  counter("group_dead_letters_total", "Events that a group has given up on.", "group"),
}

func (s *scrape) addCounts(t *tally.Tally) {
	for kind, f := range counted {
		for name, n := range t.Counts(kind) {
			s.add(f, float64(n), name)
		}
	}
}

// expect starts the counts of rare things at 0. Prometheus sees no increase in a series' first value.
func expect(t *tally.Tally, in *rules.Rules) {
	start := func(name string, kinds ...tally.Kind) {
		for _, kind := range kinds {
			t.Add(kind, name, 0)
		}
	}
	for _, builtIn := range []string{"dedup", "group", "rules", "source", "stranded"} {
		start(builtIn, tally.Rejected)
	}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(in.Windows)), maps.Keys(in.Joins)) {
		start(name, tally.Late, tally.Rejected)
	}
	for name := range in.Sagas {
		start(name, tally.SagasStarted, tally.SagasCompleted, tally.SagasCompensated, tally.AbortsIgnored, tally.Rejected)
	}
	for name, stream := range in.Streams {
		if stream.Conflicts != nil {
			start(name, tally.ConflictsOpened, tally.ConflictsResolved)
			start(keyed.RuleName(name), tally.Rejected)
		}
	}
}
