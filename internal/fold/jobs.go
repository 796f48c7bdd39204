package fold

import (
	"errors"
	"maps"
	"slices"

	"replicator/internal/event"
	"replicator/internal/fold/joins"
	"replicator/internal/fold/keyed"
	"replicator/internal/fold/task"
	"replicator/internal/fold/windows"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/settle"
	"replicator/internal/rules"
	"replicator/internal/workflow/sagaevent"
	"replicator/vclock"
)

// TasksFor returns the tasks that the rules ask for, by rule, going on from what env's store holds.
func TasksFor(r *rules.Rules, env task.Env) (tasks map[string]task.Task, err error) {
	tasks = map[string]task.Task{}
	for name, stream := range r.Streams {
		if stream.Conflicts != nil {
			tasks[keyed.RuleName(name)] = keyed.NewTask(name, stream, env.Store, env.Out)
		}
	}
	for name, rule := range r.Windows {
		tasks[windows.RuleName(name)], err = windows.NewTask(name, rule, env)
		if err != nil {
			return nil, err
		}
	}
	for name, rule := range r.Joins {
		tasks[joins.RuleName(name)], err = joins.NewTask(name, rule, env)
		if err != nil {
			return nil, err
		}
	}
	for name, rule := range r.Sagas {
		tasks[sagaevent.RuleName(name)] = &sagaevent.Task{Name: name, Rule: rule, Out: env.Out}
	}
	return tasks, env.Store.Err()
}

// job is one rule's task.
type job struct {
	rule  string
	task  task.Task
	reads []string
	// history is set while the rule is reading it.
	history *settle.History
}

// jobsFor returns the jobs sorted by rule, which is the order in which they act at one moment.
func (f *Fold) jobsFor(r *rules.Rules, p *Progress) (jobs []*job, err error) {
	tasks, err := TasksFor(r, task.Env{Store: f.opts.Store, Out: f.derived, Members: p.Roster.Members.Regions(), Semantics: p.Versions.InForce.Semantics})
	for _, rule := range slices.Sorted(maps.Keys(tasks)) {
		p.Limit(tasks[rule])
		jobs = append(jobs, &job{rule: rule, task: tasks[rule], reads: tasks[rule].Reads()})
	}
	return jobs, err
}

func taskOf(jobs []*job, rule string) task.Task {
	if i := slices.IndexFunc(jobs, func(j *job) bool { return j.rule == rule }); i >= 0 {
		return jobs[i].task
	}
	return nil
}

// Task returns the task of a rule, or nil. Only Exclusive lets a reader call it.
func (v View) Task(rule string) task.Task { return taskOf(v.jobs, rule) }

// advanceWatermarks lets the time up to a change count under the old timing and
// members, or a watermark could go back.
func (f *Fold) advanceWatermarks(p *Progress) {
	for _, j := range f.jobs {
		if task, ok := j.task.(task.Watermarked); ok && !p.IsComputing(j.rule) {
			task.Watermark().Advance(p.now)
		}
	}
}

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
			err = errors.Join(err, j.task.Start(task.Start{Now: p.now, From: p.Horizon, Truncated: Truncated(f.opts.Store, j.reads, p.Horizon)}))
			p.Limit(j.task)
		} else if i := p.computation(j.rule); i >= 0 {
			computing = append(computing, p.Computing[i])
		}
	}
	f.jobs, p.Computing = jobs, computing
	return err
}

// dispatch gives a batch to the rules that read it. One that is still reading
// history reads as much more of that, so live traffic cannot outrun it.
func (f *Fold) dispatch(p *Progress, b *batch.Batch, dropped batch.Set) error {
	for _, j := range f.jobs {
		var err error
		switch {
		case !slices.Contains(j.reads, b.Stream):
		case p.IsComputing(j.rule):
			err = f.readHistory(p, j, b.Count)
		default:
			err = f.give(j, b, dropped, p.Horizon)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// give unpacks a batch once, however many rules read it.
func (f *Fold) give(j *job, b *batch.Batch, dropped batch.Set, horizon vclock.Stamp) error {
	in := &f.input
	if in.Batch != b {
		clear(in.Events)
		in.Batch, in.Events = b, in.Events[:0]
		if b.Kind == batch.Events {
			raws, err := f.unpacker.Unpack(b)
			if err != nil {
				return err
			}
			for _, raw := range raws {
				in.Events = append(in.Events, event.View(raw))
			}
		}
	}
	in.Dropped, in.Horizon = dropped, horizon
	return j.task.Take(in)
}

// nextDue returns the job that has something to do soonest in log time, or nil.
func (f *Fold) nextDue(p *Progress) (next *job, at vclock.Stamp) {
	for _, j := range f.jobs {
		due, pending := j.task.Due()
		if i := p.computation(j.rule); i >= 0 {
			due, pending = p.Computing[i].due, true
		}
		if pending && (next == nil || due < at) {
			next, at = j, due
		}
	}
	return next, at
}

func (f *Fold) fire(p *Progress, j *job, due vclock.Stamp) error {
	i := p.computation(j.rule)
	if i < 0 {
		return j.task.Fire(due)
	}
	p.Computing = slices.Clone(p.Computing)
	p.Computing[i].due = p.now.Add(sliceEvery)
	return f.readHistory(p, j, sliceEvents)
}
