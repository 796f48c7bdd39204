package rules

import (
	"fmt"
	"slices"
	"time"

	"replicator/internal/base/units"
	"replicator/internal/base/yamlfile"
	"replicator/internal/event"
	"replicator/internal/rules/expr"
	"replicator/windowing"
)

const (
	// maxRules limits the windows, and the joins.
	maxRules    = 100
	maxKeyParts = 16
	// maxSpan keeps any sum of a rule's durations far from overflow.
	maxSpan = 3650 * 24 * time.Hour
)

var defaultTiming = windowing.Timing{OutOfOrder: time.Minute, IdleAfter: time.Minute, Lateness: windowing.Unlimited}

// parseRules reads the windows, the joins or the sagas. Each one's output is the stream KIND.NAME.
func parseRules[R any](n *yamlfile.Node, kind string, into map[string]*R, parse func(*yamlfile.Node) (*R, error)) error {
	entries, err := n.Entries()
	if err != nil {
		return err
	}
	if len(entries) > maxRules {
		return n.Errorf("there are %d %ss; keep at most %d", len(entries), kind, maxRules)
	}
	for _, entry := range entries {
		if err := event.CheckName(kind, entry.Key); err != nil {
			return entry.Value.Errorf("%w", err)
		}
		if event.CheckName("stream", kind+"."+entry.Key) != nil {
			return entry.Value.Errorf("the name is too long for its stream, %s.NAME; keep it to %d characters", kind, event.MaxNameLength-len(kind+"."))
		}
		into[entry.Key], err = parse(entry.Value)
		if err != nil {
			return err
		}
	}
	return nil
}

// inputFields returns the readers of a selector, and gives it the default key.
func inputFields(s *expr.Selector, budget *expr.Budget) yamlfile.Fields {
	scope := expr.Scope{Budget: budget}
	subject, _ := scope.Parse("subject", expr.AnyValue)
	s.Key = []*expr.Expression{subject}
	return yamlfile.Fields{
		"stream": yamlfile.Into(&s.Stream, parseInputStream),
		"where":  intoExpression(&s.Where, scope, expr.Condition),
		"key":    func(n *yamlfile.Node) error { return parseKey(n, s, scope) },
		"types": func(n *yamlfile.Node) error {
			if len(n.Items()) == 0 {
				return n.Errorf("no type is listed; list some, or remove `types` to take them all")
			}
			return intoTypeSet(&s.Types)(n)
		},
	}
}

func intoExpression(x **expr.Expression, scope expr.Scope, want expr.Want) func(*yamlfile.Node) error {
	return yamlfile.Into(x, func(text string) (*expr.Expression, error) { return scope.Parse(text, want) })
}

// sourceOf returns the text of an expression, which may be nil.
func sourceOf(x *expr.Expression) string {
	if x == nil {
		return ""
	}
	return x.String()
}

// loadExpression reads what sourceOf wrote.
func loadExpression(source string, want expr.Want) (x *expr.Expression, err error) {
	if source != "" {
		x, err = expr.Scope{Stored: true}.Parse(source, want)
	}
	return x, err
}

func parseInputStream(name string) (string, error) {
	if event.IsReserved(name) {
		return "", fmt.Errorf("%.80q is a derived stream, and rules read only published ones; name the stream that it comes from", name)
	}
	return name, event.CheckName("stream", name)
}

func parseKey(n *yamlfile.Node, s *expr.Selector, scope expr.Scope) error {
	if n.Kind() == yamlfile.Null {
		return n.Errorf("the key is empty; write one like [subject, data.model], or remove it")
	}
	if len(n.Items()) > maxKeyParts {
		return n.Errorf("the key has %d parts; keep at most %d", len(n.Items()), maxKeyParts)
	}
	s.Key = nil
	for _, item := range n.Items() {
		var p *expr.Expression
		if err := intoExpression(&p, scope, expr.AnyValue)(item); err != nil {
			return err
		}
		if slices.ContainsFunc(s.Key, func(q *expr.Expression) bool { return q.String() == p.String() }) {
			return item.Errorf("%s is listed twice; keep one", p)
		}
		s.Key = append(s.Key, p)
	}
	return nil
}

// timingFields returns the readers of a timing, and gives it the defaults.
func timingFields(t *windowing.Timing) yamlfile.Fields {
	*t = defaultTiming
	return yamlfile.Fields{
		"out_of_order": yamlfile.Into(&t.OutOfOrder, span(0)),
		"idle_after":   yamlfile.Into(&t.IdleAfter, span(time.Millisecond)),
		"lateness":     yamlfile.Into(&t.Lateness, span(0)),
		"wait_for":     yamlfile.Into(&t.SkipAbsent, parseWaitFor),
	}
}

// The values of wait_for.
const (
	waitForAll     = "all"
	waitForPresent = "present"
)

func parseWaitFor(text string) (skipAbsent bool, _ error) {
	if text != waitForAll && text != waitForPresent {
		return false, fmt.Errorf("%.80q is not whom a rule can wait for; write `all`, or `present` to go on without a region that is away", text)
	}
	return text == waitForPresent, nil
}

// span reads a duration of a window or a join.
func span(least time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		d, err := atLeast(least)(text)
		switch {
		case err != nil:
		case d > maxSpan:
			err = fmt.Errorf("%s is too long; write %s or less", units.FormatDuration(d), units.FormatDuration(maxSpan))
		case d%time.Millisecond != 0:
			err = fmt.Errorf("%s is not a whole number of milliseconds; round it", units.FormatDuration(d))
		}
		return d, err
	}
}

type inputDocument struct {
	Stream string   `json:"stream"`
	Types  []string `json:"types,omitempty"`
	Where  string   `json:"where,omitempty"`
	Key    []string `json:"key"`
}

func documentOfInput(s *expr.Selector) inputDocument {
	doc := inputDocument{Stream: s.Stream, Types: s.Types, Where: sourceOf(s.Where), Key: []string{}}
	for _, p := range s.Key {
		doc.Key = append(doc.Key, p.String())
	}
	return doc
}

func (doc inputDocument) load() (s expr.Selector, err error) {
	s.Stream, s.Types = doc.Stream, doc.Types
	for _, text := range doc.Key {
		p, err := loadExpression(text, expr.AnyValue)
		if err != nil {
			return s, err
		}
		s.Key = append(s.Key, p)
	}
	s.Where, err = loadExpression(doc.Where, expr.Condition)
	return s, err
}

// timingDocument has pointers to tell a zero from an absent setting. A fingerprint has only the lateness.
type timingDocument struct {
	OutOfOrder *duration `json:"out_of_order,omitempty"`
	IdleAfter  *duration `json:"idle_after,omitempty"`
	Lateness   *duration `json:"lateness,omitempty"`
	WaitFor    string    `json:"wait_for,omitempty"`
}

func documentOfTiming(t windowing.Timing) timingDocument {
	doc := timingDocument{OutOfOrder: new(duration(t.OutOfOrder)), IdleAfter: new(duration(t.IdleAfter))}
	if t.Lateness != windowing.Unlimited {
		doc.Lateness = new(duration(t.Lateness))
	}
	if t.SkipAbsent {
		doc.WaitFor = waitForPresent
	}
	return doc
}

func (doc timingDocument) load() windowing.Timing {
	or := func(d *duration, otherwise time.Duration) time.Duration {
		if d == nil {
			return otherwise
		}
		return time.Duration(*d)
	}
	return windowing.Timing{
		OutOfOrder: or(doc.OutOfOrder, defaultTiming.OutOfOrder),
		IdleAfter:  or(doc.IdleAfter, defaultTiming.IdleAfter),
		Lateness:   or(doc.Lateness, windowing.Unlimited),
		SkipAbsent: doc.WaitFor == waitForPresent,
	}
}
