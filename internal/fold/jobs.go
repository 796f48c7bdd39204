package fold

import (
	"errors"
	"maps"
	"slices"

	"replicator/internal/fold/task"
	"replicator/internal/rules"
	"replicator/vclock"
)

// job is one rule's task.
type job struct {
	rule  string
	task  task.Task
	reads []string
	// history is set while the rule is reading it.
	history *HistoryReader
}

// jobsFor returns the jobs sorted by rule, which is the order in which they act at one moment.
func (f *Fold) jobsFor(r *rules.Rules, p *Progress) (jobs []*job, err error) {
	tasks, err := f.TasksFor(r, task.Env{
		Store: f.opts.Store, Out: f.derived, Members: p.Roster.Members.Regions(), Semantics: p.Versions.InForce.Semantics,
		Expiry: f.expiry, Late: &f.changedLate,
	})
	for _, rule := range slices.Sorted(maps.Keys(tasks)) {
		p.Limit(tasks[rule])
		jobs = append(jobs, &job{rule: rule, task: tasks[rule], reads: tasks[rule].Reads()})
	}
	return jobs, err
}

// expiry goes by the rules as of the last step. No step both changes them and gives a task events.
func (f *Fold) expiry(taken vclock.Stamp) vclock.Stamp { return f.progress.Load().Rules.Expiry(taken) }

func taskOf(jobs []*job, rule string) task.Task {
	if i := slices.IndexFunc(jobs, func(j *job) bool { return j.rule == rule }); i >= 0 {
		return jobs[i].task
	}
	return nil
}

// Task returns the task of a rule, or nil. Only Exclusive lets a reader call it.
func (v View) Task(rule string) task.Task { return taskOf(v.jobs, rule) }

// changeJobs drops the rules that are gone, and starts the new and changed ones at the horizon.
func (f *Fold) changeJobs(p *Progress, next *rules.Rules) error {
	f.advanceWatermarks(p)
	if err := f.tidyJobs(*p); err != nil {
		return err
	}
	jobs, err := f.jobsFor(next, p)
	for _, j := range f.jobs {
		if taskOf(jobs, j.rule) == nil && err == nil {
			reached := p.now
			if i := p.computation(j.rule); i >= 0 {
				reached = p.Computing[i].Reached
			}
			err = j.task.Drop(reached)
		}
	}
	var computing []Computation
	for _, j := range jobs {
		if _, forward := j.task.(task.Forward); forward {
			continue
		}
		if old := taskOf(f.jobs, j.rule); old == nil || old.Fingerprint() != j.task.Fingerprint() {
			computing = append(computing, newComputation(j, p))
			err = errors.Join(err, j.task.Start(task.Start{
				Now: p.now, From: p.Horizon, Truncated: Truncated(f.opts.Store, j.reads, p.Horizon), Before: old, Replaces: p.Rules.Version,
			}))
			p.Limit(j.task)
		} else if i := p.computation(j.rule); i >= 0 {
			computing = append(computing, p.Computing[i])
		}
	}
	f.jobs, p.Computing = jobs, computing
	return err
}

// TryTasks calls read with each rule's task, which it must not change. It never waits: it does
// nothing, and returns false, while the fold is in a step.
func (f *Fold) TryTasks(read func(rule string, t task.Task)) bool {
	locked := f.mu.TryRLock()
	if !locked {
		return false
	}
	defer f.mu.RUnlock()
	for _, j := range f.jobs {
		read(j.rule, j.task)
	}
	return true
}
