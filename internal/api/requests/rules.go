package requests

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/feed/await"
	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/versions"
	"replicator/internal/rules"
)

// maxPendingRules bounds the changes of rules that may wait to settle.
const maxPendingRules = 100

// Rules returns the rules in force.
func (h *Handler) Rules(ctx context.Context, after await.After) (*fold.InForce, error) {
	if err := h.Waiter.AwaitCursor(ctx, after, true); err != nil {
		return nil, err
	}
	return h.Fold.Progress().Rules, nil
}

func (h *Handler) parseRules(document []byte) (*rules.Rules, error) {
	parsed, err := rules.Parse("rules", document, rules.Options{Members: h.Fold.Progress().Roster.Regions()})
	if err != nil {
		return nil, problem.New(problem.Invalid, "%w", err)
	}
	return parsed, nil
}

// PutRules puts a document in the journal, and waits for it to take effect here.
func (h *Handler) PutRules(ctx context.Context, document []byte, dryRun bool, after await.After) (wire.RulesChange, error) {
	next, err := h.parseRules(document)
	if err != nil {
		return wire.RulesChange{}, err
	}
	if err := h.Waiter.AwaitCursor(ctx, after, false); err != nil {
		return wire.RulesChange{}, err
	}
	if setting := next.NeedsSecond(); setting != "" {
		if err := h.Waiter.AwaitVersions(ctx, versions.Second(), "`"+setting+"`", after.Limit()); err != nil {
			return wire.RulesChange{}, err
		}
	}
	p := h.Fold.Progress()
	next.KeepZones(p.Rules.Rules)
	changes, warnings := rules.Diff(p.Rules.Rules, next)
	for _, region := range rules.RegionsIn(next.Canonical()) {
		if !slices.Contains(p.Roster.Members.Regions(), region) {
			warnings = append(warnings, fmt.Sprintf("the rules name the region %s, which is no longer a member", region))
		}
	}
	warnings = append(warnings, warnOfNoMajority(next, len(p.Roster.Members))...)
	if len(changes) > 0 {
		warnings = append(warnings, warnOfAway(h.Waiter.Away())...)
	}
	answer := wire.RulesChange{
		State: wire.RulesDryRun, Version: p.Rules.Version, WaitingFor: []string{},
		Changes: append([]string{}, changes...), Warnings: append([]string{}, warnings...),
	}
	if dryRun {
		return answer, nil
	}
	record, err := h.recordRules(ctx, p, next)
	if record == nil {
		answer.State = wire.RulesUnchanged
		return answer, h.StopIfDamaged(err)
	}

	settled, err := h.Waiter.Until(ctx, after.Limit(), true, func() bool { return h.Fold.Progress().Heads.Has(record.Last()) })
	if !settled {
		answer.State, answer.WaitingFor = wire.RulesPending, h.Waiter.WaitingFor()
		return answer, err
	}
	err = h.Fold.View(func(v fold.View) error {
		answer.State, answer.Version = wire.RulesApplied, v.Rules.Version
		if reason := v.LostRules(record.Place(0)); reason != "" {
			return problem.New(problem.Conflict, "the rules were not applied: %s; get the rules in force, and apply again", reason)
		}
		return nil
	})
	return answer, h.StopIfDamaged(err)
}

// recordRules returns the record that will put a document in force, and writes
// one unless it is waiting already. It returns nil if there is nothing to change.
func (h *Handler) recordRules(ctx context.Context, p fold.Progress, next *rules.Rules) (*batch.Batch, error) {
	document := next.Canonical()
	var last *batch.Batch
	pending, unsettled := 0, h.Journal.NewReader(p.Heads.Clock(), journal.Query{Stream: fold.RulesTopic})
	for ; ; pending++ {
		b, err := unsettled.Next()
		if err != nil {
			return nil, err
		} else if b == nil {
			break
		}
		last = b
	}
	switch {
	case last == nil && bytes.Equal(document, p.Rules.Document):
		return nil, nil
	// Of several that wait, the last may lose to another, where a new record would not.
	case last != nil && bytes.Equal(document, rules.DocumentOf(last.Record())) && (pending == 1 || last.Origin == h.Self):
		return last, nil
	case pending >= maxPendingRules:
		return nil, problem.New(problem.Busy, "%d changes of the rules are waiting to settle, which is the limit; try again when the regions are in touch", pending)
	}
	result, err := h.Writer.RecordOnFullDisk(ctx, fold.RulesTopic, next.RecordBy(authorOf(ctx)))
	if err != nil {
		return nil, err
	}
	return h.Journal.Find(result.Stored[0])
}
