package windowview

import (
	"replicator/internal/fold/task"
	"replicator/internal/fold/windows"
)

// Omissions returns what each window rule has left out, by its windows.RuleName. A status must be
// answered even when the fold is stuck, so during a step this returns what it last saw.
func (v *View) Omissions() map[string]windows.Omissions {
	all := map[string]windows.Omissions{}
	fresh := v.fold.TryTasks(func(rule string, t task.Task) {
		if window, ok := t.(*windows.Task); ok {
			all[rule] = window.Omissions()
		}
	})
	if fresh {
		v.omissions.Store(&all)
	} else if last := v.omissions.Load(); last != nil {
		return *last
	}
	return all
}
