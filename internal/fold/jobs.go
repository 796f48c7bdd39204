package fold

import (
	"slices"
	"strings"

	"replicator/event"
	"replicator/internal/batch"
	"replicator/internal/compute"
	"replicator/internal/keyed"
	"replicator/internal/rules"
	"replicator/internal/settle"
	"replicator/vclock"
)

// job is one rule's task.
type job struct {
	rule  string
	task  compute.Task
	reads []string
	// history has one order for each of reads, while the rule is reading history.
	history []*settle.Order
}

// jobsFor returns the jobs that the rules ask for, sorted by rule.
func (f *Fold) jobsFor(r *rules.Rules) (jobs []*job) {
	add := func(rule string, task compute.Task) {
		jobs = append(jobs, &job{rule: rule, task: task, reads: task.Reads()})
	}
	for name, stream := range r.Streams {
		if stream.Conflicts != nil {
			add(keyed.RuleName(name), keyed.NewTask(name, stream, f.opts.Store, f.derived))
		}
	}
	slices.SortFunc(jobs, func(a, b *job) int { return strings.Compare(a.rule, b.rule) })
	return jobs
}

// changeJobs drops the rules that are gone, and starts the new ones at the horizon.
func (f *Fold) changeJobs(p *Progress, next *rules.Rules) error {
	old, jobs := f.jobs, f.jobsFor(next)
	has := func(jobs []*job, rule string) bool {
		return slices.ContainsFunc(jobs, func(j *job) bool { return j.rule == rule })
	}
	for _, j := range old {
		if has(jobs, j.rule) {
			continue
		}
		reached := p.now
		if i := p.computation(j.rule); i >= 0 {
			reached = p.Computing[i].Reached
		}
		if err := j.task.Drop(reached); err != nil {
			return err
		}
	}
	var computing []Computation
	for _, j := range jobs {
		if i := p.computation(j.rule); i >= 0 {
			computing = append(computing, p.Computing[i])
		} else if !has(old, j.rule) {
			computing = append(computing, newComputation(j, p))
		}
	}
	f.jobs, p.Computing = jobs, computing
	return nil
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
		if i := p.computation(j.rule); i >= 0 && (next == nil || p.Computing[i].due < at) {
			next, at = j, p.Computing[i].due
		}
	}
	return next, at
}

func (f *Fold) fire(p *Progress, j *job) error {
	p.Computing = slices.Clone(p.Computing)
	p.Computing[p.computation(j.rule)].due = p.now.Add(sliceEvery)
	return f.readHistory(p, j, sliceEvents)
}
