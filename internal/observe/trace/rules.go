package trace

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/joins"
	"replicator/internal/fold/windows"
	"replicator/internal/rules/expr"
)

func (t *trace) windows(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(t.progress.Rules.Windows)) {
		if t.progress.Rules.Windows[name].Input.Stream != t.q.Stream || !t.q.Sees("window."+name) {
			continue
		}
		if err := t.Fold.Exclusive(func(v fold.View) error {
			task, found := v.Task(windows.RuleName(name)).(*windows.Task)
			if !found || v.Rules.Windows[name].Input.Stream != t.q.Stream {
				return nil // the rules have changed meanwhile
			}
			some, all, err := task.Trace(windows.Traced{
				Event: &t.event, At: t.at, Anchor: t.anchor, Settled: t.out.Settled, Old: t.at.Stamp < v.Horizon,
				ReportedLate: t.reported(derived.Late, name, "the window ") != "",
			}, v.LogTime(), maxListed)
			t.out.Windows = append(t.out.Windows, some...)
			if all > len(some) {
				t.note("Only the first %d of its %d windows of %s are listed.", len(some), all, name)
			}
			return err
		}); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// reported returns the reason of a rule's report. The reason's prefix tells the two sides of a join apart, and a join from an earlier window of the same name.
func (t *trace) reported(stream, rule, beginning string) (reason string) {
	for _, r := range t.reports {
		if r.stream == stream && r.rule == rule && strings.HasPrefix(r.reason, beginning) {
			reason = r.reason
		}
	}
	return reason
}

func (t *trace) joins(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(t.progress.Rules.Joins)) {
		if !t.q.Sees(joins.Stream(name)) {
			continue
		}
		rule := t.progress.Rules.Joins[name]
		if err := t.join(ctx, wire.TraceJoin{Name: name, Side: "left"}, &rule.Left, "right", rule.Right.Stream); err != nil {
			return err
		}
		if err := t.join(ctx, wire.TraceJoin{Name: name, Side: "right"}, &rule.Right, "left", rule.Left.Stream); err != nil {
			return err
		}
	}
	return nil
}

func (t *trace) join(ctx context.Context, out wire.TraceJoin, side *expr.Selector, otherSide, otherStream string) (err error) {
	if side.Stream != t.q.Stream {
		return nil
	}
	selected, fault := side.Matches(&t.event, t.at.Origin.Region, t.progress.Versions.InForce.Semantics)
	if selected && fault == nil {
		_, _, fault = side.AppendKey(nil, new(expr.OfEvent(&t.event, t.at.Origin.Region, t.progress.Versions.InForce.Semantics)))
	}
	switch {
	case fault != nil:
		out.Outcome, out.Reason = wire.TraceRejected, fault.Error()
	case !selected:
		out.Outcome, out.Reason = wire.TraceFiltered, "this side's types or where leave it out"
	case !t.out.Settled:
		out.Outcome, out.Reason = wire.TracePending, "it has not settled"
	case t.progress.IsComputing(joins.RuleName(out.Name)):
		out.Outcome, out.Reason = wire.TracePending, "the rule is being computed"
	default:
		err = t.readJoin(ctx, &out, otherSide, otherStream)
	}
	t.out.Joins = append(t.out.Joins, out)
	return err
}

func (t *trace) readJoin(ctx context.Context, out *wire.TraceJoin, otherSide, otherStream string) error {
	unmatched := false
	whole, err := t.mentions(ctx, joins.Stream(out.Name), func(link wire.TraceLink, data gjson.Result) {
		if !t.is(data.Get(out.Side)) {
			return
		}
		t.addEffect(link)
		if link.Type == joins.TypeMatched {
			t.list(&out.Partners, "partners", linkTo(otherStream, []byte(data.Get(otherSide).Raw)))
		} else {
			unmatched = true
		}
	})
	late := strings.TrimPrefix(t.reported(derived.Late, out.Name, out.Side+": "), out.Side+": ")
	switch {
	case len(out.Partners) > 0:
		out.Outcome, out.Reason = wire.TraceMatched, late
	case !whole:
		out.Outcome, out.Reason = wire.TraceUnknown, "no match is in the part of the join's stream that was searched"
	case late != "":
		out.Outcome, out.Reason = wire.TraceLate, late
	case unmatched:
		out.Outcome = wire.TraceUnmatched
	default:
		out.Outcome = wire.TraceWaiting
	}
	return err
}
