package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"replicator/internal/base/jsonout"
	"replicator/internal/base/reason"
)

const (
	maxSourceBytes = 16 << 10
	// MaxCost bounds the parts of a filter, and of a rule's other expressions together. One inside exists or all counts loopCost times.
	MaxCost  = 2000
	loopCost = 10
	// maxSteps bounds the work on one Input. A step is about one byte read.
	maxSteps = 16 << 20
)

// Expression is a path, or a formula in a subset of CEL. The library parses it, and this
// package evaluates it: the library's numbers are floats, and its costs and
// messages change between releases, while every region must give one answer.
type Expression struct {
	source string
	root   *node
	// path is set if the expression is only that.
	path *Path
}

// Want is what an expression must be able to give.
type Want kind

// The wants.
const (
	AnyValue  = Want(kindAny)
	Number    = Want(kindNumber)
	Time      = Want(kindTime)
	Condition = Want(kindBool)
)

// Scope is what an expression is read in.
type Scope struct {
	// Names, unless nil, are what it reads in place of an event.
	Names  []string
	Budget *Budget
	// Stored is set to read what String wrote, without the checks that may tighten.
	Stored bool
}

// formulaSign tells a formula from a mistyped path, such as event-type.
var formulaSign = regexp.MustCompile(`[()+*/<>=!&|?]|^["'-]|\s-|-\s|-data\b`)

// Parse reads an expression, and refuses one that cannot work or costs too much.
func (s Scope) Parse(source string, want Want) (*Expression, error) {
	source = strings.TrimSpace(source)
	if s.Names != nil || want == Condition {
		return s.parseFormula(source, want)
	}
	p, err := LoadPath(source)
	// A path's names may have signs in them, so data.unit-price is no subtraction.
	isPath := err == nil && (p.root == "data" || len(p.steps) == 0 && attribute.MatchString(p.root))
	if !isPath && formulaSign.MatchString(source) {
		return s.parseFormula(source, want)
	}
	if !s.Stored {
		p, err = ParsePath(source)
	}
	if err != nil {
		return nil, err
	}
	return &Expression{source: p.String(), root: &node{signature: signature{op: opPath, gives: kindAny}, path: p}, path: p}, nil
}

func (s Scope) parseFormula(source string, want Want) (*Expression, error) {
	switch {
	case source == "":
		return nil, errors.New(`the expression is empty; remove it, or write one like data.plan != "free"`)
	case len(source) > maxSourceBytes:
		return nil, errors.New("the expression is over 16 KiB; shorten it")
	}
	if err := s.Budget.Spend(len(source)); err != nil {
		return nil, err
	}
	tree, err := parse(source)
	if err != nil {
		return nil, err
	}
	c := compiler{source: []rune(source), places: tree.SourceInfo(), scope: s}
	root, err := c.compile(tree.Expr())
	if err != nil {
		return nil, err
	}
	x := &Expression{source: source, root: root}
	if s.Stored {
		return x, nil
	}
	return x, x.check(want)
}

func (x *Expression) check(want Want) error {
	if err := x.root.expect(kind(want)); err != nil {
		return err
	}
	if x.root.op == opList {
		return errors.New("the expression is a list, and must give a single value")
	}
	if err := x.root.check(); err != nil {
		return err
	}
	if cost := x.Cost(); cost > MaxCost {
		return fmt.Errorf("the expression's estimated cost is %d, and the limit is %d; simplify it", cost, MaxCost)
	}
	return nil
}

// String returns a formula as it was written, and a path in its one spelling.
func (x *Expression) String() string { return x.source }

// Path returns the expression as a path, or nil if it is a formula.
func (x *Expression) Path() *Path { return x.path }

// Paths returns what the expression reads of an event. A nil one reads nothing.
func (x *Expression) Paths() []*Path {
	if x == nil {
		return nil
	}
	return x.root.appendPaths(nil)
}

// Cost estimates the work of a formula.
func (x *Expression) Cost() int {
	if x == nil || x.path != nil {
		return 0
	}
	return x.root.cost()
}

// HasNewFunctions reports whether the expression uses what a filter of semantics 1 cannot.
func (x *Expression) HasNewFunctions() bool { return x != nil && x.root.needsSecond() }

func (x *Expression) eval(in *Input) value {
	if x.path != nil {
		return x.path.value(in.event, in.origin)
	}
	v := in.eval(x.root, value{})
	if in.steps > maxSteps {
		return tooCostly
	}
	return v
}

// In each of the following, a reason says why there is no value, and names the part of the rule as of does.

// JSON returns the value, which must not be changed, or nil if it is absent.
func (x *Expression) JSON(in *Input, of string) ([]byte, *reason.Reason) {
	if x.path != nil {
		return x.path.Get(in.event, in.origin), nil
	}
	switch v := x.eval(in).normal(); v.kind {
	case kindFailed:
		return nil, v.reason(of)
	case kindText, kindTime:
		return jsonout.AppendText(nil, string(v.text)), nil
	case kindNull:
		return nil, nil
	default:
		return v.text, nil
	}
}

// Text returns the value as text, if there is one.
func (x *Expression) Text(in *Input) (text string, present bool) {
	v := x.eval(in).normal()
	return string(v.text), v.kind != kindFailed && v.kind != kindNull
}

// Holds returns the value of a condition.
func (x *Expression) Holds(in *Input, of string) (bool, *reason.Reason) {
	v := truth(x.eval(in))
	if v.kind == kindFailed {
		return false, v.reason(of)
	}
	return v.isTrue(), nil
}

// Time returns the value as a time.
func (x *Expression) Time(in *Input, of string) (time.Time, *reason.Reason) {
	v := x.eval(in)
	t, ok := v.time()
	switch {
	case ok:
		return t, nil
	case v.kind == kindFailed:
		return t, v.reason(of)
	}
	return t, notTime.reason(of)
}

// normal gives a number its one spelling.
func (v value) normal() value {
	if v.kind != kindNumber {
		return v
	}
	n, failed := v.operand()
	if failed.kind == kindFailed {
		return failed
	}
	return numberValue(n)
}
