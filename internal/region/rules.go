package region

import (
	"bytes"
	"context"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/rules"
)

// maxPendingRules bounds the changes of rules that may wait to settle.
const maxPendingRules = 100

// Rules returns the rules in force.
func (r *Region) Rules(ctx context.Context, after After) (*fold.InForce, error) {
	if err := r.await(ctx, after, true); err != nil {
		return nil, err
	}
	return r.fold.Progress().Rules, nil
}

func (r *Region) parseRules(document []byte) (*rules.Rules, error) {
	parsed, err := rules.Parse("rules", document, rules.Options{Members: r.roster().Regions()})
	if err != nil {
		return nil, problem.New(problem.Invalid, "%w", err)
	}
	return parsed, nil
}

// PutRules puts a document in the journal, and waits for it to take effect here.
func (r *Region) PutRules(ctx context.Context, document []byte, dryRun bool, after After) (wire.RulesChange, error) {
	next, err := r.parseRules(document)
	if err != nil {
		return wire.RulesChange{}, err
	}
	if err := r.await(ctx, after, false); err != nil {
		return wire.RulesChange{}, err
	}
	p := r.fold.Progress()
	next.KeepZones(p.Rules.Rules)
	changes, warnings := rules.Diff(p.Rules.Rules, next)
	answer := wire.RulesChange{
		State: wire.RulesDryRun, Version: p.Rules.Version, WaitingFor: []string{},
		Changes: append([]string{}, changes...), Warnings: append([]string{}, warnings...),
	}
	if dryRun {
		return answer, nil
	}
	record, err := r.recordRules(ctx, p, next)
	if record == nil {
		answer.State = wire.RulesUnchanged
		return answer, r.watch(err)
	}

	settled, err := r.until(ctx, after.timeout(), true, func() bool { return r.fold.Progress().Heads.Has(record.Last()) })
	if !settled {
		answer.State, answer.WaitingFor = wire.RulesPending, r.waitingFor()
		return answer, err
	}
	err = r.fold.View(func(v fold.View) error {
		answer.State, answer.Version = wire.RulesApplied, v.Rules.Version
		if reason := v.LostRules(record.Place(0)); reason != "" {
			return problem.New(problem.Conflict, "the rules were not applied: %s; get the rules in force, and apply again", reason)
		}
		return nil
	})
	return answer, r.watch(err)
}

// recordRules returns the record that will put a document in force, and writes
// one unless it is waiting already. It returns nil if there is nothing to change.
func (r *Region) recordRules(ctx context.Context, p fold.Progress, next *rules.Rules) (*batch.Batch, error) {
	document := next.Canonical()
	var last *batch.Batch
	pending, unsettled := 0, r.journal.NewReader(p.Heads.Clock(), journal.Query{Stream: fold.RulesTopic})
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
	case last != nil && bytes.Equal(document, rules.DocumentOf(last.Record())) && (pending == 1 || last.Origin == r.dir.Self):
		return last, nil
	case pending >= maxPendingRules:
		return nil, problem.New(problem.Busy, "%d changes of the rules are waiting to settle, which is the limit; try again when the regions are in touch", pending)
	}
	result, err := r.writer.Record(ctx, fold.RulesTopic, next.RecordBy(authorOf(ctx)))
	if err != nil {
		return nil, err
	}
	return r.journal.Find(result.Stored[0])
}
