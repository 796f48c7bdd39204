package drill

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/report"
)

// maxEntries bounds the report's timeline, and its faults. Progress shows them all.
const maxEntries = 1000

// log shows progress, and fills the report. It is safe for concurrent use.
type log struct {
	show  func(string)
	start time.Time

	mu      sync.Mutex
	outcome report.Report
}

func newLog(d Drill, o Options) *log {
	now := time.Now()
	return &log{show: o.Progress, start: now, outcome: report.Report{Drill: d.Name, Summary: d.Summary, Seed: o.Seed, Started: now.UTC()}}
}

// now returns the seconds since the start.
func (l *log) now() float64 { return math.Round(time.Since(l.start).Seconds()*1000) / 1000 }

func (l *log) progress(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.show(fmt.Sprintf("%6.1fs  ", l.now()) + fmt.Sprintf(format, args...))
}

// note is progress that also goes into the timeline.
func (l *log) note(format string, args ...any) {
	l.progress(format, args...)
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.outcome.Timeline) < maxEntries {
		l.outcome.Timeline = append(l.outcome.Timeline, report.Entry{At: l.now(), Text: fmt.Sprintf(format, args...)})
	}
}

// shade notes a fault, and shades the charts until end is called.
func (l *log) shade(label string) (end func()) {
	l.note("%s", label)
	l.mu.Lock()
	defer l.mu.Unlock()
	i := len(l.outcome.Faults)
	if i == maxEntries {
		return func() {}
	}
	l.outcome.Faults = append(l.outcome.Faults, report.Fault{Label: label, From: l.now(), To: math.MaxFloat64})
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.outcome.Faults[i].To = l.now()
	}
}

func (l *log) figure(name, label string, value float64, unit string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.outcome.Figures = append(l.outcome.Figures, report.Figure{Name: name, Label: label, Value: value, Unit: unit})
}

// plot adds charts, and ends the time that they cover.
func (l *log) plot(charts ...report.Chart) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.outcome.Charts = append(l.outcome.Charts, charts...)
	l.outcome.Seconds = l.now()
	for i, f := range l.outcome.Faults {
		l.outcome.Faults[i].To = min(f.To, l.outcome.Seconds)
	}
}

func (l *log) conclude(verdicts checker.Verdicts) *report.Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	outcome := l.outcome
	for _, v := range verdicts {
		evidence := counted(v.Checks, "check")
		if v.Violations > 0 {
			evidence = counted(v.Violations, "violation")
		}
		outcome.Verdicts = append(outcome.Verdicts, report.Verdict{
			Promise: strings.ToLower(string(v.Promise)), Outcome: string(v.Outcome), Details: append([]string{evidence}, v.Findings...),
		})
	}
	return &outcome
}

func counted(n uint64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return report.Number(float64(n)) + " " + noun
}
