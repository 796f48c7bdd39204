package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"replicator/client"
	"replicator/internal/event/rows"
	"replicator/internal/rules"
	"replicator/internal/rules/expr"
	"replicator/saga"
)

// askFor bounds each of the questions that publish asks beside its work.
const askFor = 5 * time.Second

// An unreachableError says that no region answered within --retry-for, so a publish would fail too.
type unreachableError struct{ error }

// rulesToLoadBy returns nil if there is no server to ask. It waits for one as a publish does,
// or a region that is just starting would take a file that has not been compared.
func (p *publishCommand) rulesToLoadBy(ctx context.Context) (*rules.Rules, error) {
	if !p.hasServer() {
		return nil, nil
	}
	c := p.sender
	if p.dryRun {
		c = p.asker
	}
	inForce, err := c.Rules(ctx)
	if _, answered := errors.AsType[*client.Error](err); err != nil && !answered && !p.dryRun {
		return nil, unreachableError{err}
	}
	if err != nil {
		return nil, err
	}
	return rules.Parse("the rules in force", inForce.Document, rules.Options{InForce: true})
}

// A ruleInput is one place where a window or a join reads a stream.
type ruleInput struct {
	rule       string
	selector   *expr.Selector
	aggregates []rules.Aggregate
	// time is set if the rule takes the event time from an expression.
	time *expr.Expression
}

func ruleInputs(r *rules.Rules, stream string) []ruleInput {
	return slices.DeleteFunc(allRuleInputs(r), func(in ruleInput) bool { return in.selector.Stream != stream })
}

func allRuleInputs(r *rules.Rules) (inputs []ruleInput) {
	for _, name := range slices.Sorted(maps.Keys(r.Windows)) {
		w := r.Windows[name]
		inputs = append(inputs, ruleInput{"windows." + name, &w.Input, w.Aggregates, w.Time})
	}
	for _, name := range slices.Sorted(maps.Keys(r.Joins)) {
		inputs = append(inputs, ruleInput{rule: "joins." + name, selector: &r.Joins[name].Left}, ruleInput{rule: "joins." + name, selector: &r.Joins[name].Right})
	}
	return inputs
}

// mayBeRuled reports whether the load is worth watching. A token with streams does not see the rules that also read others.
func (p *publishCommand) mayBeRuled(ctx context.Context, seen *rules.Rules) bool {
	if seen == nil || mayLeaveOut(seen, p.stream) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	status, err := p.asker.Status(ctx)
	return err == nil && status.Limited
}

// mayLeaveOut reports whether some rule could reject an event of the stream, or find it late.
func mayLeaveOut(r *rules.Rules, stream string) bool {
	for _, s := range r.Sagas {
		if s.Stream == stream || slices.ContainsFunc(s.Steps, func(step saga.Step) bool { return step.Stream == stream }) {
			return true
		}
	}
	return len(ruleInputs(r, stream)) > 0 || r.Streams[stream].Conflicts != nil
}

// fitToRules tells a mapping what the rules read of its events.
func fitToRules(m *rows.Mapping, r *rules.Rules, stream string) {
	calendars := calendarsOf(r)
	for _, in := range ruleInputs(r, stream) {
		s := in.selector
		if len(s.Types) > 0 && !slices.Contains(s.Types, m.Type) {
			continue
		}
		m.Ruled = true
		if c, ok := calendars[strings.TrimPrefix(in.rule, "windows.")]; ok && in.time == nil {
			m.Calendars = append(m.Calendars, rows.Calendar{Rule: in.rule, Zone: c.zone.String(), Start: c.start, StartOfDate: c.startOfDate})
		}
		// A filter may pass over these rows. It or a formula may ask whether they have a field.
		add := func(x *expr.Expression, f rows.Field) {
			for _, p := range x.Paths() {
				name, whole := p.TopField()
				whole = whole && x.Path() != nil
				if name != "" {
					m.Fields = append(m.Fields, rows.Field{
						Name: name, Rule: in.rule, Optional: f.Optional || s.Where != nil || x.Path() == nil,
						Aggregated: f.Aggregated, Summed: f.Summed && whole, Key: f.Key && whole,
					})
				}
			}
		}
		for _, a := range in.aggregates {
			add(a.Of, rows.Field{Aggregated: true, Summed: a.TakesNumbers(), Optional: a.Where != nil})
			add(a.Where, rows.Field{})
		}
		for _, part := range s.Key {
			add(part, rows.Field{Key: true})
		}
		add(s.Where, rows.Field{})
		add(in.time, rows.Field{})
	}
}

// fitNotes says where rows would miss the rules of their stream, or count at the wrong time, with no report.
func fitNotes(m rows.Mapping, r *rules.Rules, stream string) []string {
	inputs := ruleInputs(r, stream)
	switch {
	case len(inputs) == 0:
		return otherStreamNotes(m.Type, r, stream)
	case !m.Ruled:
		return []string{fmt.Sprintf("no window or join of %s takes the type %q; %s takes %q", stream, m.Type, inputs[0].rule, inputs[0].selector.Types)}
	case m.TimeColumn == "" && slices.ContainsFunc(inputs, func(in ruleInput) bool { return in.time == nil }):
		return []string{"without --time-column, windows and joins count every row at the time of this load"}
	}
	return nil
}

// otherStreamNotes points to a rule that takes the type from another stream. A stream needs
// no entry to exist, so a mistyped name would take the rows in silence.
func otherStreamNotes(eventType string, r *rules.Rules, stream string) []string {
	if mayLeaveOut(r, stream) {
		return nil
	}
	for _, in := range allRuleInputs(r) {
		if slices.Contains(in.selector.Types, eventType) {
			return []string{fmt.Sprintf("no window or join reads the stream %s; %s takes the type %q from %s", stream, in.rule, eventType, in.selector.Stream)}
		}
	}
	return nil
}
