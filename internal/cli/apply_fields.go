package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"replicator/client"
	"replicator/internal/event"
	"replicator/internal/rules"
	"replicator/internal/rules/expr"
)

// fieldSample is how many of a stream's events are searched for a rule's fields.
const fieldSample = 100

// absentFields warns of fields that a rule reads and the stream's events lack.
// Rules skip what is absent, so a misspelt field would sum to 0 in silence.
func absentFields(ctx context.Context, c *client.Client, r *rules.Rules) (warnings []string) {
	check := func(rule string, input expr.Selector, paths []*expr.Path) {
		page, err := c.Read(ctx, input.Stream, client.Query{Types: input.Types, Limit: fieldSample})
		if err != nil {
			return // the rules have been applied, so a failed check must not fail the command
		}
		for _, path := range absentFrom(page.Events, paths) {
			warnings = append(warnings, fmt.Sprintf("%s reads %s, which is in none of the first %d events of %s%s",
				rule, path, len(page.Events), input.Stream, describeFields(page.Events[0])))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Windows)) {
		check("windows."+name, r.Windows[name].Input, r.Windows[name].Paths())
	}
	for _, name := range slices.Sorted(maps.Keys(r.Joins)) {
		check("joins."+name+".left", r.Joins[name].Left, r.Joins[name].Left.Paths())
		check("joins."+name+".right", r.Joins[name].Right, r.Joins[name].Right.Paths())
	}
	return warnings
}

// absentFrom returns the paths into data that no event has, or none if there are no events.
func absentFrom(events []json.RawMessage, paths []*expr.Path) (absent []string) {
	var parsed []event.Event
	for _, text := range events {
		if e, err := event.Parse(text); err == nil {
			parsed = append(parsed, e)
		}
	}
	for _, path := range paths {
		has := func(e event.Event) bool { return path.Get(&e, "") != nil }
		name := path.String()
		inData := strings.HasPrefix(name, "data.") || strings.HasPrefix(name, "data[")
		if inData && len(parsed) > 0 && !slices.ContainsFunc(parsed, has) && !slices.Contains(absent, name) {
			absent = append(absent, name)
		}
	}
	return absent
}

func describeFields(e json.RawMessage) string {
	var data map[string]json.RawMessage
	if json.Unmarshal(event.View(e).Data(), &data) != nil || len(data) == 0 {
		return ""
	}
	return fmt.Sprintf("; the first has %.200s", strings.Join(slices.Sorted(maps.Keys(data)), ", "))
}
