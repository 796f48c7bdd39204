package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"replicator/internal/base/units"
	"replicator/internal/base/yamlfile"
	"replicator/internal/rules/expr"
	"replicator/saga"
)

// MaxBytes is the size of the largest document, with its schemas written in.
const MaxBytes = yamlfile.MaxBytes

const defaultRetention = 45 * 24 * time.Hour

// Rules is one version of the document. It is shared: nothing may change it.
type Rules struct {
	Retention   time.Duration
	DedupWindow time.Duration
	// SuspendAfter is how long a member may keep the others waiting before they settle without it. Zero is never.
	SuspendAfter time.Duration
	// Streams holds the streams that have any rule.
	Streams map[string]Stream
	Windows map[string]*Window
	Joins   map[string]*Join
	Sagas   map[string]*saga.Rule
}

// Default returns the rules that are in force before any are applied.
func Default() *Rules {
	return &Rules{
		Retention: defaultRetention, DedupWindow: defaultRetention,
		Streams: map[string]Stream{}, Windows: map[string]*Window{}, Joins: map[string]*Join{}, Sagas: map[string]*saga.Rule{},
	}
}

// Options is what Parse may consult outside the document.
type Options struct {
	// Members are the regions that a rule may name. Nil allows any.
	Members []string
	// ReadFile reads a schema that is given as a file name. Nil refuses such a schema.
	ReadFile func(name string) ([]byte, error)
	// InForce is set to read a document that a mesh has accepted, whatever it costs to compile.
	InForce bool
}

// Parse reads a document in YAML or JSON, which errors call name.
func Parse(name string, data []byte, opts Options) (*Rules, error) {
	root, err := parseYAML(name, data)
	if err != nil {
		return nil, err
	}
	if root.Kind() == yamlfile.Null {
		return nil, fmt.Errorf("%s is empty; to remove every rule, write {}", name)
	}
	r := Default()
	r.DedupWindow = 0
	budget := expr.NewBudget(expr.DocumentBudget)
	if opts.InForce {
		budget = nil
	}
	err = root.Decode(yamlfile.Fields{
		"retention":     yamlfile.Into(&r.Retention, atLeast(time.Second)),
		"dedup_window":  yamlfile.Into(&r.DedupWindow, atLeast(time.Second)),
		"suspend_after": yamlfile.Into(&r.SuspendAfter, orNever(atLeast(time.Second))),
		"streams":       func(n *yamlfile.Node) error { return parseStreams(n, r.Streams, opts, budget) },
		"windows": func(n *yamlfile.Node) error {
			return parseRules(n, "window", r.Windows, func(n *yamlfile.Node) (*Window, error) { return parseWindow(n, budget) })
		},
		"joins": func(n *yamlfile.Node) error {
			return parseRules(n, "join", r.Joins, func(n *yamlfile.Node) (*Join, error) { return parseJoin(n, budget) })
		},
		"sagas": func(n *yamlfile.Node) error {
			return parseRules(n, "saga", r.Sagas, func(n *yamlfile.Node) (*saga.Rule, error) { return parseSaga(n, opts.Members) })
		},
	})
	if err != nil {
		return nil, err
	}
	if r.DedupWindow == 0 {
		r.DedupWindow = r.Retention
	}
	if err := cmp.Or(r.checkKept(root.At("windows")), r.checkJoins(root.At("joins"))); err != nil {
		return nil, err
	}
	// A token may be shown a saga in force without the rule of its stream.
	if err := r.checkClaims(root.At("sagas")); err != nil && !opts.InForce {
		return nil, err
	}
	// Whatever is accepted can be fetched, in either form, and applied again.
	text, err := r.YAML()
	if err == nil {
		_, err = yamlfile.Parse(writtenOut, text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is too large with its schemas and aliases written out: %w", name, err)
	}
	return r, nil
}

func atLeast(least time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		d, err := units.ParseDuration(text)
		if err == nil && d < least {
			err = fmt.Errorf("%s is too short; write %s or more", units.FormatDuration(d), units.FormatDuration(least))
		}
		return d, err
	}
}

// never is the word for a duration that does not end, which is kept as zero.
const never = "never"

func orNever(parse func(string) (time.Duration, error)) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		if text == never {
			return 0, nil
		}
		return parse(text)
	}
}

// NeedsSecond names a setting that needs format 2 and semantics 2, or returns "".
func (r *Rules) NeedsSecond() string {
	if r.SuspendAfter > 0 {
		return "suspend_after"
	}
	for _, name := range slices.Sorted(maps.Keys(r.Windows)) {
		if setting := r.Windows[name].secondSetting(); setting != "" {
			return "windows." + name + "." + setting
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Joins)) {
		if setting := r.Joins[name].secondSetting(); setting != "" {
			return "joins." + name + "." + setting
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Sagas)) {
		if setting := secondSetting(r.Sagas[name]); setting != "" {
			return "sagas." + name + "." + setting
		}
	}
	return ""
}
