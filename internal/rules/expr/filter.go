package expr

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"cel.dev/cel-go/common"
	"cel.dev/cel-go/parser"

	"replicator/internal/base/reason"
	"replicator/internal/event"
)

const (
	maxFilterBytes = 16 << 10
	maxFilterDepth = 64
	// maxCost bounds a filter's parts. One inside exists or all counts loopCost times.
	maxCost  = 2000
	loopCost = 10
	// maxSteps bounds the work on one event. A step is about one byte read.
	maxSteps = 16 << 20
)

// Filter is a condition in a subset of CEL. The library parses it, and this
// package evaluates it: the library's numbers are floats, and its costs and
// messages change between releases, while every region must give one answer.
type Filter struct {
	source string
	root   *node
}

// ParseFilter reads a filter, and refuses one that cannot work or costs too much.
func ParseFilter(source string, budget *Budget) (*Filter, error) {
	source = strings.TrimSpace(source)
	switch {
	case source == "":
		return nil, errors.New(`the filter is empty; remove it, or write one like data.plan != "free"`)
	case len(source) > maxFilterBytes:
		return nil, errors.New("the filter is over 16 KiB; shorten it")
	}
	f, err := compileFilter(source, budget)
	if err != nil {
		return nil, err
	}
	if err := f.root.expect(kindBool); err != nil {
		return nil, err
	}
	if err := f.root.check(); err != nil {
		return nil, err
	}
	if cost := f.root.cost(); cost > maxCost {
		return nil, fmt.Errorf("the filter's estimated cost is %d, and the limit is %d; simplify it", cost, maxCost)
	}
	return f, nil
}

// LoadFilter reads what String wrote, without the checks of ParseFilter that may tighten.
func LoadFilter(source string) (*Filter, error) { return compileFilter(source, nil) }

func compileFilter(source string, budget *Budget) (*Filter, error) {
	if err := budget.Spend(len(source)); err != nil {
		return nil, err
	}
	p, err := parser.NewParser(parser.MaxRecursionDepth(maxFilterDepth), parser.ErrorReportingLimit(1))
	if err != nil {
		return nil, err
	}
	tree, problems := p.Parse(common.NewTextSource(source))
	if all := problems.GetErrors(); len(all) > 0 {
		fix := `write one like data.plan != "free" && data.tokens > 0`
		if strings.ContainsFunc(all[0].Message, func(c rune) bool { return c > unicode.MaxASCII }) {
			fix = `type plain spaces and straight quotes, and put a name that is not ASCII in brackets, like data["preço"]`
		}
		return nil, fmt.Errorf("the filter is not CEL, at character %d: %.200s; %s", max(0, all[0].Location.Column())+1, all[0].Message, fix)
	}
	c := compiler{source: []rune(source), places: tree.SourceInfo(), budget: budget}
	root, err := c.compile(tree.Expr())
	if err != nil {
		return nil, err
	}
	return &Filter{source, root}, nil
}

// String returns the filter as it was written.
func (f *Filter) String() string { return f.source }

// Paths returns what the filter reads of an event.
func (f *Filter) Paths() []*Path { return f.root.appendPaths(nil) }

func (f *Filter) matches(e *event.Event, origin string, semantics uint64) (bool, *reason.Reason) {
	r := run{event: e, origin: origin, semantics: semantics}
	v := r.condition(f.root)
	switch {
	case r.steps > maxSteps:
		return false, reason.FilterTooCostly.With()
	case v.kind == kindFailed:
		return false, reason.Code(v.text).With()
	}
	return v.isTrue(), nil
}
