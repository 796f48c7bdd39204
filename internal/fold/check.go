package fold

import (
	"slices"

	"replicator/internal/base/problem"
	"replicator/internal/event"
	"replicator/internal/rules"
)

// CheckEvents refuses events that the rules in force could not take, before they are stored.
func (p Progress) CheckEvents(stream string, events []event.Event) error {
	rule := p.Rules.Streams[stream]
	for i := range events {
		e := &events[i]
		if rule.Conflicts != nil && e.Subject() == nil {
			return problem.New(problem.Invalid, "event %d (id %q) has no `subject`, which is the key in the keyed stream %s", i+1, e.ID(), stream)
		}
		if rule.Schema != nil && !isBareDeletion(rule, e) {
			if err := rule.Schema.Check(e.Data()); err != nil {
				return problem.New(problem.Invalid, "event %d (id %q) does not fit the schema of %s: %w", i+1, e.ID(), stream, err)
			}
		}
		if home := e.Home(); home != nil {
			// A removed region has an heir.
			if _, known := p.Roster.Latest(string(home)); !known {
				return problem.New(problem.Invalid, "event %d: homeregion %q is not a member, so no worker would get the event; use one of %s", i+1, home, p.Roster.Members)
			}
		}
	}
	return nil
}

// isBareDeletion is true for a deletion without data, which no schema should have to allow for.
func isBareDeletion(rule rules.Stream, e *event.Event) bool {
	bare := (e.Data() == nil || string(e.Data()) == "null") && e.Attribute("data_base64") == nil
	return rule.Conflicts != nil && bare && slices.Contains(rule.Conflicts.DeleteOn, string(e.Type()))
}
