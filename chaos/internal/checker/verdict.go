package checker

import (
	"fmt"
	"slices"
	"strings"
)

// Promise is one of the eight promises.
type Promise string

// The promises.
const (
	Durable    Promise = "Durable"
	Available  Promise = "Available"
	Once       Promise = "Once"
	Causal     Promise = "Causal"
	Convergent Promise = "Convergent"
	Final      Promise = "Final"
	Loud       Promise = "Loud"
	Bounded    Promise = "Bounded"
)

var promises = [...]Promise{Durable, Available, Once, Causal, Convergent, Final, Loud, Bounded}

// Outcome says how a promise fared.
type Outcome string

// The outcomes.
const (
	Held         Outcome = "held"
	Broken       Outcome = "broken"
	NotExercised Outcome = "not exercised"
)

// maxFindings is how many findings of one promise are put into words.
const maxFindings = 5

// Verdict is the judgement of one promise.
type Verdict struct {
	Promise Promise `json:"promise"`
	Outcome Outcome `json:"outcome"`
	// Checks counts the observations that could have broken it, and Violations those that did.
	Checks     uint64 `json:"checks"`
	Violations uint64 `json:"violations"`
	// Findings describes the first few violations.
	Findings []string `json:"findings,omitempty"`
}

// Verdicts has one Verdict for each promise.
type Verdicts []Verdict

// Of returns the verdict on one promise.
func (vs Verdicts) Of(p Promise) Verdict { return vs[slices.Index(promises[:], p)] }

// Err lists the findings, and is nil if no promise is broken.
func (vs Verdicts) Err() error {
	var lines []string
	for _, v := range vs {
		if v.Outcome == Broken {
			lines = append(lines, fmt.Sprintf("%s is broken (%d found):\n  %s", v.Promise, v.Violations, strings.Join(v.Findings, "\n  ")))
		}
	}
	if lines == nil {
		return nil
	}
	return fmt.Errorf("%s", strings.Join(lines, "\n"))
}

type report [len(promises)]Verdict

func (r *report) of(p Promise) *Verdict { return &r[slices.Index(promises[:], p)] }

func (r *report) checked(p Promise, n int) { r.of(p).Checks += uint64(n) }

func (r *report) add(p Promise, format string, args ...any) {
	v := r.of(p)
	v.Violations++
	if len(v.Findings) < maxFindings {
		v.Findings = append(v.Findings, fmt.Sprintf(format, args...))
	}
}

func (r report) clone() report {
	for i := range r {
		r[i].Findings = slices.Clone(r[i].Findings)
	}
	return r
}

func (r report) verdicts() Verdicts {
	for i := range r {
		v := &r[i]
		v.Promise, v.Outcome = promises[i], NotExercised
		if v.Violations > 0 {
			v.Outcome = Broken
		} else if v.Checks > 0 {
			v.Outcome = Held
		}
	}
	return r[:]
}
