// Package report holds the outcome of a drill, and draws it as one HTML file
// that needs no script and no other file. All text in it is escaped.
package report

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Report is the outcome of a drill. Its times are seconds since Started.
type Report struct {
	Drill   string    `json:"drill"`
	Summary string    `json:"summary"`
	Seed    uint64    `json:"seed"`
	Passed  bool      `json:"passed"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`

	Verdicts []Verdict `json:"verdicts"`
	Figures  []Figure  `json:"figures"`
	Faults   []Fault   `json:"faults"`
	Timeline []Entry   `json:"timeline"`
	Charts   []Chart   `json:"charts"`

	// Comparison is the same drill with the limits off.
	Comparison *Report `json:"comparison,omitempty"`
}

// Verdict says whether one promise was kept.
type Verdict struct {
	Promise string `json:"promise"`
	// Outcome is "held", "broken" or "not exercised".
	Outcome string `json:"outcome"`
	// Details say what was examined, or else what went wrong.
	Details []string `json:"details"`
}

const broken = "broken"

// Figure is one measure.
type Figure struct {
	Name  string  `json:"name"`
	Label string  `json:"label"`
	Value float64 `json:"value"`
	Unit  string  `json:"unit,omitempty"`
}

// Fault is a time during which something was broken on purpose.
type Fault struct {
	Label string  `json:"label"`
	From  float64 `json:"from"`
	To    float64 `json:"to"`
}

// Entry is something that the drill did or saw.
type Entry struct {
	At   float64 `json:"at"`
	Text string  `json:"text"`
}

// Broken names the promises that were not kept, here or in the comparison.
func (r *Report) Broken() (promises []string) {
	for ; r != nil; r = r.Comparison {
		for _, v := range r.Verdicts {
			if v.Outcome == broken && !slices.Contains(promises, v.Promise) {
				promises = append(promises, v.Promise)
			}
		}
	}
	return promises
}

// FigureTable returns a header and a row for each figure, with the comparison's beside it.
func (r *Report) FigureTable() [][]string {
	rows := [][]string{{"FIGURE", "VALUE"}}
	if r.Comparison != nil {
		rows[0] = []string{"FIGURE", "LIMITS ON", "LIMITS OFF"}
	}
	for _, f := range r.Figures {
		row := []string{f.Label, f.String()}
		if r.Comparison != nil {
			row = append(row, "-")
			for _, other := range r.Comparison.Figures {
				if other.Name == f.Name {
					row[2] = other.String()
				}
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (f Figure) String() string { return strings.TrimSpace(Number(f.Value) + " " + f.Unit) }

// Number writes v with three significant digits or all of its whole ones, in groups of three.
func Number(v float64) string {
	if size := math.Abs(v); size < 99.95 {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64) // reads what it wrote
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	text := strconv.FormatFloat(v, 'f', 0, 64)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}
