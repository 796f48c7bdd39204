package fold

import (
	"maps"
	"slices"

	"replicator/internal/fold/task"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/rules"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// Catalog is all that a fold can compute. It gives the fold the task of each rule, and the function
// for each control record. Package catalog has the product's.
type Catalog struct {
	Kinds []Kind
	// Found is called before the first batch of a mesh is applied. The journal then holds a batch of every founder.
	Found func(Tx, *journal.Journal) error
	// Topics has the function that applies each topic's control records.
	Topics map[string]func(Tx, *batch.Batch) error
}

// Kind is one kind of rule, such as windows.
type Kind struct {
	// Tasks returns, by rule, a task for each rule of this kind. They go on from what env's store holds.
	Tasks func(r *rules.Rules, env task.Env) (map[string]task.Task, error)
	// Reads reports whether a topic's control records go to this kind's tasks, as events do. It may be nil.
	Reads func(topic string) bool
	// Tidy deletes, before a checkpoint, what has expired and belongs to no one task. It may be nil.
	// Its horizon spares what settled late, which differs between regions, so no result may depend on what it leaves.
	Tidy func(state *store.Store, horizon vclock.Stamp)
}

func (c Catalog) tasksRead(topic string) bool {
	return slices.ContainsFunc(c.Kinds, func(k Kind) bool { return k.Reads != nil && k.Reads(topic) })
}

// TasksFor returns the tasks that some rules ask for, by rule.
func (f *Fold) TasksFor(r *rules.Rules, env task.Env) (map[string]task.Task, error) {
	all := map[string]task.Task{}
	for _, kind := range f.opts.Catalog.Kinds {
		tasks, err := kind.Tasks(r, env)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, tasks)
	}
	return all, env.Store.Err()
}
