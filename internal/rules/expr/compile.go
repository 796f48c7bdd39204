package expr

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"replicator/internal/base/decimal"
	"replicator/internal/base/yamlfile"
)

type op uint8

const (
	opLiteral op = iota
	opPath
	opItem // a path from the variable of exists or all
	opList
	opAnd
	opOr
	opNot
	opChoose
	opEqual
	opUnequal
	opLess
	opAtMost
	opGreater
	opAtLeast
	opIn
	opAdd
	opSubtract
	opMultiply
	opHas
	opSize
	opStartsWith
	opEndsWith
	opContains
	opMatches
	opExists
	opAll
	opInt
	opDouble
	opString
	opTimestamp

	// The rest need semantics 2.

	opDivide
	opName // a value that the scope names
	opCoalesce
	opRound
	opRoundEven
	opCeil
	opFloor
	opAbs
	opLeast
	opGreatest
	opGraduated
	opVolume
	opPackage
)

// several is the arity of a function that takes two arguments or more.
const several = -1

// signature describes a function. The target of a method is its first argument.
type signature struct {
	op           op
	arity        int
	takes, gives kind
}

var signs = map[string]signature{
	operators.LogicalAnd:    {opAnd, 2, kindBool, kindBool},
	operators.LogicalOr:     {opOr, 2, kindBool, kindBool},
	operators.LogicalNot:    {opNot, 1, kindBool, kindBool},
	operators.Conditional:   {opChoose, 3, kindAny, kindAny},
	operators.Equals:        {opEqual, 2, kindAny, kindBool},
	operators.NotEquals:     {opUnequal, 2, kindAny, kindBool},
	operators.Less:          {opLess, 2, kindAny, kindBool},
	operators.LessEquals:    {opAtMost, 2, kindAny, kindBool},
	operators.Greater:       {opGreater, 2, kindAny, kindBool},
	operators.GreaterEquals: {opAtLeast, 2, kindAny, kindBool},
	operators.In:            {opIn, 2, kindAny, kindBool},
	operators.Add:           {opAdd, 2, kindNumber, kindNumber},
	operators.Subtract:      {opSubtract, 2, kindNumber, kindNumber},
	operators.Negate:        {opSubtract, 1, kindNumber, kindNumber},
	operators.Multiply:      {opMultiply, 2, kindNumber, kindNumber},
	operators.Divide:        {opDivide, 2, kindNumber, kindNumber},
}

var functions = map[string]signature{
	"has":        {opHas, 1, kindAny, kindBool},
	"size":       {opSize, 1, kindAny, kindNumber},
	"startsWith": {opStartsWith, 2, kindText, kindBool},
	"endsWith":   {opEndsWith, 2, kindText, kindBool},
	"contains":   {opContains, 2, kindText, kindBool},
	"matches":    {opMatches, 2, kindText, kindBool},
	"exists":     {opExists, 3, kindAny, kindBool},
	"all":        {opAll, 3, kindAny, kindBool},
	"int":        {opInt, 1, kindNumber, kindNumber},
	"double":     {opDouble, 1, kindNumber, kindNumber},
	"string":     {opString, 1, kindAny, kindText},
	"timestamp":  {opTimestamp, 1, kindTime, kindTime},
	"coalesce":   {opCoalesce, several, kindAny, kindAny},
	"round":      {opRound, 2, kindNumber, kindNumber},
	"round_even": {opRoundEven, 2, kindNumber, kindNumber},
	"ceil":       {opCeil, 1, kindNumber, kindNumber},
	"floor":      {opFloor, 1, kindNumber, kindNumber},
	"abs":        {opAbs, 1, kindNumber, kindNumber},
	"least":      {opLeast, several, kindNumber, kindNumber},
	"greatest":   {opGreatest, several, kindNumber, kindNumber},
	"graduated":  {opGraduated, 2, kindNumber, kindNumber},
	"volume":     {opVolume, 2, kindNumber, kindNumber},
	"package":    {opPackage, 3, kindNumber, kindNumber},
}

// node is a part of an expression.
type node struct {
	signature
	args    []*node
	literal value
	path    *Path
	pattern *regexp.Regexp
	// states is the size of the pattern's program.
	states int
	// number is the place of a name in the scope, or how many decimals to round to.
	number int
	// limits has the last quantity of each tier but the last.
	limits []decimal.Number
}

func literal(k kind, text string) *node {
	return &node{signature: signature{op: opLiteral, gives: k}, literal: value{k, []byte(text)}}
}

type compiler struct {
	source []rune
	places *ast.SourceInfo
	scope  Scope
	// variable is the name that the enclosing exists or all gives to an item.
	variable string
}

func (c *compiler) compile(e ast.Expr) (*node, error) {
	switch e.Kind() {
	case ast.LiteralKind:
		return c.literal(e)
	case ast.IdentKind:
		if c.scope.Names != nil && e.AsIdent() != c.variable {
			return c.name(e.AsIdent())
		}
		n := &node{signature: signature{op: opPath, gives: kindAny}, path: &Path{root: e.AsIdent()}}
		switch e.AsIdent() {
		case c.variable:
			n.op = opItem
		case "time":
			n.gives = kindTime
		case "subject", "type", "source", "id", "originregion":
			n.gives = kindText
		}
		return n, nil
	case ast.SelectKind:
		return c.descend(e.AsSelect().Operand(), step{e.AsSelect().FieldName(), -1})
	case ast.ListKind:
		return c.apply(signature{op: opList, takes: kindAny, gives: kindList}, e.AsList().Elements())
	case ast.CallKind:
		return c.call(e.AsCall())
	}
	return nil, errors.New("an expression cannot build a map or a message; compare each field")
}

func (c *compiler) name(name string) (*node, error) {
	known := c.scope.Names
	i := slices.Index(known, name)
	if i < 0 {
		return nil, fmt.Errorf("%.40q is no aggregate, and no earlier output%s (known: %s)", name, yamlfile.Suggest("the nearest", name, known), strings.Join(known, ", "))
	}
	return &node{signature: signature{op: opName, gives: kindAny}, number: i}, nil
}

var numberSyntax = regexp.MustCompile(`^[-\s]*(\d*\.?\d+(?:[eE][-+]?\d+)?)`)

func (c *compiler) literal(e ast.Expr) (*node, error) {
	switch v := e.AsLiteral().(type) {
	case types.Null:
		return literal(kindNull, ""), nil
	case types.Bool:
		return literal(kindBool, strconv.FormatBool(bool(v))), nil
	case types.String:
		return literal(kindText, string(v)), nil
	case types.Int:
		return literal(kindNumber, strconv.FormatInt(int64(v), 10)), nil
	case types.Uint:
		return literal(kindNumber, strconv.FormatUint(uint64(v), 10)), nil
	case types.Double:
		// The parser has rounded it, so its digits are taken from the source.
		at, _ := c.places.GetOffsetRange(e.ID())
		if m := numberSyntax.FindStringSubmatch(string(c.source[min(max(0, int(at.Start)), len(c.source)):])); m != nil {
			text := m[1]
			if math.Signbit(float64(v)) {
				text = "-" + text
			}
			if rounded, err := strconv.ParseFloat(text, 64); err == nil && rounded == float64(v) {
				return literal(kindNumber, text), nil
			}
		}
	}
	return nil, errors.New("an expression's constants are text, decimal numbers, true, false and null; write one of those")
}

func (c *compiler) descend(from ast.Expr, s step) (*node, error) {
	n, err := c.compile(from)
	if err != nil {
		return nil, err
	}
	if n.path == nil {
		return nil, errors.New("only data and its parts have fields and items; write a path like data.a.b")
	}
	n.path.steps = append(n.path.steps, s)
	return n, nil
}

func (c *compiler) call(call ast.CallExpr) (*node, error) {
	name, args := unmask(call.FunctionName()), call.Args()
	if call.IsMemberFunction() {
		args = append([]ast.Expr{call.Target()}, args...)
	}
	sig, known := signs[name]
	if !known {
		sig, known = functions[name]
	}
	switch {
	case name == operators.Index:
		return c.index(args[0], args[1])
	case name == operators.Modulo:
		return nil, errors.New("an expression has no %; write x - floor(x / n) * n")
	case !known:
		names := slices.Sorted(maps.Keys(functions))
		return nil, fmt.Errorf("an expression has no function %.40q%s (known: %s)", name, yamlfile.Suggest("the nearest", name, names), strings.Join(names, ", "))
	case sig.arity == several && len(args) < 2:
		return nil, fmt.Errorf("%s takes two arguments or more", name)
	case sig.arity != several && len(args) != sig.arity:
		return nil, fmt.Errorf("%s has the wrong number of arguments; it takes %d, counting what stands before its dot", name, sig.arity)
	case sig.op == opExists || sig.op == opAll:
		return c.loop(sig, args)
	case sig.op == opRound || sig.op == opRoundEven:
		return c.rounding(sig, args[0], args[1])
	case sig.op == opGraduated || sig.op == opVolume:
		return c.tiers(sig, args[0], args[1])
	}
	n, err := c.apply(sig, args)
	switch {
	case err != nil:
	case name == operators.Negate:
		n.args = []*node{literal(kindNumber, "0"), n.args[0]}
	case sig.op == opMatches:
		err = n.compilePattern(c.scope.Budget)
	}
	return n, err
}

func (c *compiler) apply(sig signature, args []ast.Expr) (*node, error) {
	n := &node{signature: sig}
	for _, arg := range args {
		compiled, err := c.compile(arg)
		if err != nil {
			return nil, err
		}
		n.args = append(n.args, compiled)
	}
	return n, nil
}

func (c *compiler) index(from, index ast.Expr) (*node, error) {
	switch v := index.AsLiteral().(type) {
	case types.String:
		return c.descend(from, step{string(v), -1})
	case types.Int:
		if v >= 0 && v <= math.MaxInt32 {
			return c.descend(from, step{index: int(v)})
		}
	}
	return nil, errors.New(`what stands in brackets must be a name in quotes or a number from 0; write data["a.b"] or data.items[0]`)
}

func (c *compiler) loop(sig signature, args []ast.Expr) (*node, error) {
	if c.variable != "" {
		return nil, errors.New("exists and all cannot be nested, since the cost would have no bound; use one, with `in` inside it")
	}
	if args[1].Kind() != ast.IdentKind {
		return nil, errors.New("exists and all take a name and a condition; write data.items.exists(i, i.price > 0)")
	}
	inner := *c
	inner.variable = args[1].AsIdent()
	body, err := inner.compile(args[2])
	if err != nil {
		return nil, err
	}
	over, err := c.compile(args[0])
	return &node{signature: sig, args: []*node{over, body}}, err
}

func (n *node) compilePattern(budget *Budget) error {
	if n.args[1].literal.kind != kindText {
		return errors.New(`the pattern of matches must be text in quotes; write subject.matches("^eu-")`)
	}
	text := string(n.args[1].literal.text)
	tree, err := budget.Pattern(text)
	if errors.Is(err, ErrSpent) {
		return err
	}
	var program *syntax.Prog
	if err == nil {
		program, err = syntax.Compile(tree.Simplify())
	}
	if err == nil {
		n.states = len(program.Inst)
		n.pattern, err = regexp.Compile(text)
	}
	if err != nil {
		return fmt.Errorf("the pattern is not RE2, which has no look-around or back-references: %w", err)
	}
	return nil
}
