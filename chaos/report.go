package chaos

import (
	"bytes"
	"encoding/json"
	"io"
	"time"

	"replicator/chaos/internal/report"
)

// Report is the outcome of a drill. One from RunDrill also holds the faults, the
// timeline and the charts' samples, which WriteHTML and MarshalJSON include.
type Report struct {
	// Drill and Summary are the drill's name and description.
	Drill, Summary string
	Seed           uint64
	// Started is when the load began, and Seconds how long it took until the mesh was at rest.
	Started time.Time
	Seconds float64
	// Verdicts has one entry for each promise.
	Verdicts []Verdict
	Figures  []Figure
	// Comparison is the run with the limits off, if DrillOptions.Compare asked for one.
	Comparison *Report

	faults   []report.Fault
	timeline []report.Entry
	charts   []report.Chart
}

// Verdict says whether one promise was kept.
type Verdict struct {
	// Promise is durable, available, once, causal, convergent, final, loud or bounded.
	Promise string
	Outcome Outcome
	// Details count the checks or else the violations, and describe the first few violations.
	Details []string
}

// Outcome says how a promise fared.
type Outcome string

// The outcomes. A promise is NotExercised if nothing in the run could have broken it.
const (
	Held         Outcome = "held"
	Broken       Outcome = "broken"
	NotExercised Outcome = "not exercised"
)

// Figure is one measurement, such as the time that a region took to catch up.
type Figure struct {
	// Name is for programs, such as catch_up_seconds, and Label is for people.
	Name, Label string
	Value       float64
	// Unit is empty for a plain count.
	Unit string
}

// Broken names the promises that were not kept, here or in the comparison. The drill has passed if there are none.
func (r Report) Broken() []string { return r.whole().Broken() }

// FigureTable returns the figures as text: a header, and a row for each, with the comparison's value beside it.
func (r Report) FigureTable() [][]string { return r.whole().FigureTable() }

// WriteHTML writes the report as one page with charts, which needs no script and no other file.
func (r Report) WriteHTML(w io.Writer) error { return r.whole().WriteHTML(w) }

// MarshalJSON returns what `replicator drill --json` prints. Decoding that into a
// Report fills the exported fields only.
func (r Report) MarshalJSON() ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // the caller's encoder decides that
	err := encoder.Encode(r.whole())
	return text.Bytes(), err
}

func newReport(from *report.Report) *Report {
	r := &Report{
		Drill: from.Drill, Summary: from.Summary, Seed: from.Seed, Started: from.Started, Seconds: from.Seconds,
		faults: from.Faults, timeline: from.Timeline, charts: from.Charts,
	}
	for _, v := range from.Verdicts {
		r.Verdicts = append(r.Verdicts, Verdict{v.Promise, Outcome(v.Outcome), v.Details})
	}
	for _, f := range from.Figures {
		r.Figures = append(r.Figures, Figure(f))
	}
	if from.Comparison != nil {
		r.Comparison = newReport(from.Comparison)
	}
	return r
}

// whole is the inverse of newReport. It reads the exported fields, so that what a caller changes in them is written too.
func (r Report) whole() *report.Report {
	to := &report.Report{
		Drill: r.Drill, Summary: r.Summary, Seed: r.Seed, Started: r.Started, Seconds: r.Seconds,
		Faults: r.faults, Timeline: r.timeline, Charts: r.charts,
	}
	for _, v := range r.Verdicts {
		to.Verdicts = append(to.Verdicts, report.Verdict{Promise: v.Promise, Outcome: string(v.Outcome), Details: v.Details})
	}
	for _, f := range r.Figures {
		to.Figures = append(to.Figures, report.Figure(f))
	}
	if r.Comparison != nil {
		to.Comparison = r.Comparison.whole()
	}
	to.Passed = len(to.Broken()) == 0
	return to
}
