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
	// Path is nil for a count of events.
	Path *expr.Path
}

var (
	// funcNames is in the order of windowing's functions, from Count.
	funcNames     = []string{"count", "sum", "min", "max", "avg", "distinct", "latest"}
	aggregateName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.-]*$`) // a bound on the length here would compile to megabytes
)

// expression returns the aggregate as a rule spells it, such as sum(data.tokens).
// Expression returns the function and its path, as a rule writes them.
func (a Aggregate) Expression() string {
	name := funcNames[a.Func-windowing.Count]
	if a.Path == nil {
		return name
	}
	return name + "(" + a.Path.String() + ")"
}

func (w *Window) parseAggregates(n *yamlfile.Node) error {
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
		if !aggregateName.MatchString(entry.Key) || utf8.RuneCountInString(entry.Key) > 63 {
			return entry.Value.Errorf("%.80q cannot name an aggregate; use up to 63 letters, digits, dots, dashes and underscores", entry.Key)
		}
		var a Aggregate
		read := yamlfile.Into(&a, func(text string) (Aggregate, error) { return parseAggregate(entry.Key, text, expr.ParsePath) })
		if err := read(entry.Value); err != nil {
			return err
		}
		w.Aggregates = append(w.Aggregates, a)
	}
	return nil
}

func parseAggregate(name, text string, parsePath func(string) (*expr.Path, error)) (a Aggregate, err error) {
	function, argument, opened := strings.Cut(strings.TrimSpace(text), "(")
	argument, closed := strings.CutSuffix(argument, ")")
	function, argument = strings.ToLower(strings.TrimSpace(function)), strings.TrimSpace(argument)
	if err := oneOf("aggregate", function, funcNames); err != nil {
		return a, err
	}
	a = Aggregate{Name: name, Func: windowing.Count + windowing.Func(slices.Index(funcNames, function))}
	switch {
	case opened && !closed:
		return a, fmt.Errorf("%.80q does not end with `)`; write one function of one path, like %s(data.tokens)", text, function)
	case a.Func == windowing.Count && (argument == "" || argument == "*"):
		return a, nil
	case argument == "":
		return a, fmt.Errorf("%s needs a path; write %[1]s(data.tokens)", function)
	}
	a.Path, err = parsePath(argument)
	return a, err
}

// aggregatesDocument is a JSON object that keeps the order of its fields.
type aggregatesDocument []Aggregate

func (doc aggregatesDocument) MarshalJSON() ([]byte, error) {
	fields := make([][]byte, len(doc))
	for i, a := range doc {
		fields[i] = fmt.Appendf(nil, "%s:%s", encode(a.Name), encode(a.Expression()))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(fields, []byte(","))), nil
}

func (doc *aggregatesDocument) UnmarshalJSON(data []byte) error {
	d := json.NewDecoder(bytes.NewReader(data))
	if open, err := d.Token(); err != nil || open != json.Delim('{') {
		return fmt.Errorf("the aggregates %.80s are not an object", data)
	}
	for d.More() {
		name, err := d.Token()
		if err != nil {
			return err
		}
		var text string
		if err := d.Decode(&text); err != nil {
			return err
		}
		a, err := parseAggregate(fmt.Sprint(name), text, expr.LoadPath)
		if err != nil {
			return err
		}
		*doc = append(*doc, a)
	}
	return nil
}
