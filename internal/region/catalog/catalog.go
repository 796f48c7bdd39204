// Package catalog lists the kinds of rule and the control records that the product's fold computes.
// A new kind of either is added here.
package catalog

import (
	"maps"
	"slices"

	"replicator/internal/fold"
	"replicator/internal/fold/control"
	"replicator/internal/fold/joins"
	"replicator/internal/fold/keyed"
	"replicator/internal/fold/task"
	"replicator/internal/fold/windows"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/consumers"
	"replicator/internal/mesh/membership"
	"replicator/internal/mesh/sources"
	"replicator/internal/mesh/versions"
	"replicator/internal/mesh/views"
	"replicator/internal/rules"
	"replicator/internal/workflow/sagaevent"
)

// All returns the product's catalog.
func All() fold.Catalog {
	return fold.Catalog{
		Found: control.Found,
		Kinds: []fold.Kind{
			{Tasks: keyedTasks, Reads: isDecisionTopic, Tidy: keyed.ForgetResolved},
			{Tasks: windowTasks},
			{Tasks: joinTasks},
			{Tasks: sagaTasks},
		},
		Topics: map[string]func(fold.Tx, *batch.Batch) error{
			fold.RulesTopic:          fold.Tx.ApplyRules,
			views.Topic:              fold.Tx.ApplyVote,
			views.LeaseTopic:         fold.Tx.ApplyLease,
			consumers.Topic:          control.ApplyConsumer,
			consumers.GroupTopic:     control.ApplyGroup,
			consumers.LetterTopic:    control.ApplyLetter,
			membership.Topic:         control.ApplyMembers,
			versions.Topic:           control.ApplyVersions,
			sources.Topic:            control.ApplyFrontier,
			control.ReportTopic:      control.ApplyReport,
			control.DeadLettersTopic: control.ApplyDeadLetters,
		},
	}
}

func keyedTasks(r *rules.Rules, env task.Env) (map[string]task.Task, error) {
	tasks := map[string]task.Task{}
	for _, name := range slices.Sorted(maps.Keys(r.Streams)) {
		if stream := r.Streams[name]; stream.Conflicts != nil {
			tasks[keyed.RuleName(name)] = keyed.NewTask(name, stream, env)
		}
	}
	return tasks, nil
}

func isDecisionTopic(topic string) bool {
	_, is := keyed.DecidedStream(topic)
	return is
}

func windowTasks(r *rules.Rules, env task.Env) (map[string]task.Task, error) {
	tasks := map[string]task.Task{}
	for _, name := range slices.Sorted(maps.Keys(r.Windows)) {
		t, err := windows.NewTask(name, r.Windows[name], env)
		if err != nil {
			return nil, err
		}
		tasks[windows.RuleName(name)] = t
	}
	return tasks, nil
}

func joinTasks(r *rules.Rules, env task.Env) (map[string]task.Task, error) {
	tasks := map[string]task.Task{}
	for _, name := range slices.Sorted(maps.Keys(r.Joins)) {
		t, err := joins.NewTask(name, r.Joins[name], env)
		if err != nil {
			return nil, err
		}
		tasks[joins.RuleName(name)] = t
	}
	return tasks, nil
}

func sagaTasks(r *rules.Rules, env task.Env) (map[string]task.Task, error) {
	tasks := map[string]task.Task{}
	for _, name := range slices.Sorted(maps.Keys(r.Sagas)) {
		tasks[sagaevent.RuleName(name)] = &sagaevent.Task{Name: name, Rule: r.Sagas[name], Out: env.Out}
	}
	return tasks, nil
}
