package replay

import (
	"fmt"
	"slices"

	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/fold/joins"
	"replicator/internal/fold/keyed"
	"replicator/internal/fold/task"
	"replicator/internal/fold/windows"
	"replicator/vclock"
	"replicator/windowing"
)

// found receives a result. Its id is the same under both versions of the rule and
// sets the order of the list; about describes it. False ends the results.
type found func(id []byte, about wire.Difference, value []byte) bool

// results calls fn for all that the trial's task has computed.
func (t *trial) results(fn found) error {
	switch task := t.task.(type) {
	case *windows.Task:
		return t.windowResults(task, fn)
	case *joins.Task:
		return t.joinResults(fn)
	case *keyed.Task:
		return t.keyResults(fn)
	}
	return fmt.Errorf("the results of a %T cannot be compared", t.task)
}

func (t *trial) windowResults(rule *windows.Task, fn found) error {
	all := windows.Range{After: windowing.Earliest, Starts: windowing.Span{Start: windowing.Earliest, End: windowing.Latest}}
	from := []byte{}
	for more := true; more; {
		key, err := rule.NextKey(from)
		if key == nil {
			return err
		}
		from = append(key[:len(key):len(key)], 0)
		err = rule.Read(key, all, t.at.LogTime(), windows.Unsettled{}, func(w wire.WindowResult) bool {
			id := task.AppendTime(slices.Clip(from), windowing.TimeOf(w.Start))
			id = task.AppendTime(id, windowing.TimeOf(w.End))
			more = fn(id, wire.Difference{Key: w.Key, Start: &w.Start, End: &w.End}, w.Values)
			return more
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// joinResults leaves the large events out of each pair. Only those that are listed need them.
func (t *trial) joinResults(fn found) error {
	_, length := t.Out.Extent(joins.Stream(t.name))
	return t.Out.Skim(joins.Stream(t.name), 0, length, func(stored []byte, _ vclock.Place) bool {
		e := event.View(stored)
		// The id follows from the events alone, whatever the key that brought them together.
		return fn(slices.Concat(e.Type(), e.ID()), wire.Difference{Key: []string{string(e.Subject())}, Type: string(e.Type())}, e.Data())
	})
}

func (t *trial) keyResults(fn found) error {
	for key, more := keyed.NextKey(t.Store, t.name, ""); more; key, more = keyed.NextKey(t.Store, t.name, key+"\x00") {
		register, err := keyed.Register(t.Store, t.name, key)
		if err != nil {
			return err
		}
		if value := register.Value(); value != nil && !fn([]byte(key+"\x00"), wire.Difference{Key: []string{key}}, value) {
			break
		}
	}
	return t.Store.Err()
}
