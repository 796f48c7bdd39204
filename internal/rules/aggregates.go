package rules

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"replicator/internal/base/yamlfile"
	"replicator/internal/rules/expr"
	"replicator/windowing"
)

const maxAggregates = 32

// Aggregate is one value of a window's result.
type Aggregate struct {
	Name string
	Func windowing.Func
	// Of is nil for a count of events, and Where if every event of the rule counts.
	Of, Where *expr.Expression
}

var (
	// funcNames is in the order of windowing's functions, from Count.
	funcNames = []string{"count", "sum", "min", "max", "avg", "distinct", "latest"}
	valueName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.-]*$`) // a bound on the length here would compile to megabytes
)

// Definition is the same for two aggregates that count alike, whatever their names.
func (a Aggregate) Definition() string { return a.document().String() }

// TakesNumbers reports whether the function needs its values to be numbers.
func (a Aggregate) TakesNumbers() bool {
	return slices.Contains([]windowing.Func{windowing.Sum, windowing.Min, windowing.Max, windowing.Avg}, a.Func)
}

// Path returns what the aggregate reads, if that is only a path.
func (a Aggregate) Path() *expr.Path {
	if a.Of == nil {
		return nil
	}
	return a.Of.Path()
}

func (w *Window) parseAggregates(n *yamlfile.Node, scope expr.Scope) error {
	entries, err := n.Entries()
	switch {
	case err != nil:
		return err
	case len(entries) == 0:
		return n.Errorf("the window has no aggregates; add one like `requests: count` or `tokens: sum(data.tokens)`")
	case len(entries) > maxAggregates:
		return n.Errorf("there are %d aggregates; keep at most %d, or write two windows", len(entries), maxAggregates)
	}
	for _, entry := range entries {
		if err := checkValueName(entry, "an aggregate"); err != nil {
			return err
		}
		a := Aggregate{Name: entry.Key}
		call := yamlfile.Into(&a, func(text string) (Aggregate, error) { return a.withCall(text, scope) })
		if entry.Value.Kind() == yamlfile.Map {
			err = entry.Value.Decode(yamlfile.Fields{"of": call, "where": intoExpression(&a.Where, scope, expr.Condition)}, "of")
		} else {
			err = call(entry.Value)
		}
		if err != nil {
			return err
		}
		w.Aggregates = append(w.Aggregates, a)
	}
	return nil
}

func checkValueName(entry yamlfile.Entry, what string) error {
	if !valueName.MatchString(entry.Key) || utf8.RuneCountInString(entry.Key) > 63 {
		return entry.Value.Errorf("%.80q cannot name %s; use up to 63 letters, digits, dots, dashes and underscores", entry.Key, what)
	}
	return nil
}

// withCall reads the function and its argument, such as sum(data.tokens).
func (a Aggregate) withCall(text string, scope expr.Scope) (_ Aggregate, err error) {
	function, argument, opened := strings.Cut(strings.TrimSpace(text), "(")
	argument, closed := strings.CutSuffix(argument, ")")
	function, argument = strings.ToLower(strings.TrimSpace(function)), strings.TrimSpace(argument)
	if err := oneOf("aggregate", function, funcNames); err != nil {
		return a, err
	}
	a.Func = windowing.Count + windowing.Func(slices.Index(funcNames, function))
	switch {
	case opened && !closed:
		return a, fmt.Errorf("%.80q does not end with `)`; write one function, like %s(data.tokens), and any arithmetic on its result under `outputs`", text, function)
	case a.Func == windowing.Count && (argument == "" || argument == "*"):
		return a, nil
	case argument == "":
		return a, fmt.Errorf("%s needs a path; write %[1]s(data.tokens)", function)
	}
	want := expr.AnyValue
	if a.TakesNumbers() {
		want = expr.Number
	}
	a.Of, err = scope.Parse(argument, want)
	if before, _, closes := strings.Cut(argument, ")"); err != nil && closes && !strings.Contains(before, "(") {
		return a, fmt.Errorf("%.80q has more than one function; give each a name, and put arithmetic on their results under `outputs`", text)
	}
	return a, err
}

// aggregateDocument is written as its call alone, unless it has a filter.
type aggregateDocument struct{ filteredCall }

type filteredCall struct {
	Of    string `json:"of"`
	Where string `json:"where"`
}

func (a Aggregate) document() aggregateDocument {
	call := funcNames[a.Func-windowing.Count]
	if a.Of != nil {
		call += "(" + a.Of.String() + ")"
	}
	return aggregateDocument{filteredCall{call, sourceOf(a.Where)}}
}

func (doc aggregateDocument) load(name string) (a Aggregate, err error) {
	a.Name = name
	a.Where, err = loadExpression(doc.Where, expr.Condition)
	if err != nil {
		return a, err
	}
	return a.withCall(doc.Of, expr.Scope{Stored: true})
}

func (doc aggregateDocument) String() string {
	if doc.Where == "" {
		return doc.Of
	}
	return doc.Of + " where " + doc.Where
}

func (doc aggregateDocument) MarshalJSON() ([]byte, error) {
	if doc.Where == "" {
		return encode(doc.Of), nil
	}
	return encode(doc.filteredCall), nil
}

func (doc *aggregateDocument) UnmarshalJSON(data []byte) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	if data[0] == '"' {
		return d.Decode(&doc.Of)
	}
	return d.Decode(&doc.filteredCall)
}
