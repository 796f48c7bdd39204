package fold

import (
	"time"

	"replicator/internal/fold/task"
	"replicator/internal/mesh/sources"
	"replicator/vclock"
	"replicator/windowing"
)

// showEvery is how stale the watermarks of a busy fold may be in a status.
const showEvery = 100 * time.Millisecond

// Watermark is where a rule and each of its members stand in event time.
type Watermark struct {
	Rule    string
	Time    windowing.Time
	Members []windowing.RegionWatermark
}

// WatermarkOf describes a task's watermark at a log time.
func WatermarkOf(rule string, task task.Watermarked, now vclock.Stamp) Watermark {
	return Watermark{rule, task.Watermark().At(now), task.Watermark().Regions(now)}
}

// Watermarks returns the watermarks of the rules that are not reading history.
// It takes no lock, so a status is answered even when the fold is stuck.
func (f *Fold) Watermarks() []Watermark { return *f.watermarks.Load() }

func (f *Fold) showWatermarks() {
	var all []Watermark
	p := f.Progress()
	for _, j := range f.jobs {
		if task, ok := j.task.(task.Watermarked); ok && !p.IsComputing(j.rule) {
			all = append(all, WatermarkOf(j.rule, task, p.now))
		}
	}
	f.watermarks.Store(&all)
	f.shownAt = f.opts.Clock.Elapsed()
}

// advanceWatermarks lets the time up to a change count under the old timing and
// members, or a watermark could go back.
func (f *Fold) advanceWatermarks(p *Progress) {
	for _, j := range f.jobs {
		if task, ok := j.task.(task.Watermarked); ok && !p.IsComputing(j.rule) {
			task.Watermark().Advance(p.now)
		}
	}
}

// Limit puts a task's watermark under the sources' frontiers and the members' leases, and tells it who is missing. A watermark does not store those,
// so a task needs this when it has been made, and when it has been started.
func (p Progress) Limit(t task.Task) {
	if timed, ok := t.(task.Watermarked); ok && timed.Watermark() != nil {
		timed.Watermark().SetIdleLimits(p.limitIdleness(p.Sources.For(t.Reads())), sources.StaleAfter)
		timed.Watermark().SetAbsent(p.Presence.Missing.Regions())
	}
}
