package expr

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"replicator/internal/base/decimal"
)

var kindNames = [...]string{
	kindNull: "null", kindBool: "a condition", kindNumber: "a number", kindText: "text", kindTime: "a time", kindList: "a list",
}

// unicodeClass finds \p and \P, whose meaning changes with each version of Unicode.
var unicodeClass = regexp.MustCompile(`(^|[^\\])(\\\\)*\\[pP]`)

// check refuses a part that would fail, or mislead, for every event.
func (n *node) check() error {
	for i, arg := range n.args {
		if arg.op == opList && (n.op != opIn || i != 1) && (!n.loops() || i != 0) {
			return errors.New("a list can only follow `in`, or come before exists or all; write data.plan in [\"a\", \"b\"]")
		}
		if err := arg.expect(n.takes); err != nil {
			return err
		}
		if err := arg.check(); err != nil {
			return err
		}
	}
	switch n.op {
	case opPath:
		return n.path.check()
	case opLiteral:
		if number, _ := n.literal.number(); n.gives == kindNumber && !number.within(decimal.MaxDigits) {
			return fmt.Errorf("%.40s has more than %d digits before or after the point; shorten it", n.literal.text, decimal.MaxDigits)
		}
	case opList:
		for _, arg := range n.args {
			if err := arg.checkQuoted(); err != nil {
				return err
			}
		}
	case opHas:
		if n.args[0].path == nil {
			return errors.New("has takes a path; write has(data.plan)")
		}
	case opMatches:
		if unicodeClass.MatchString(n.pattern.String()) {
			return errors.New(`the pattern has a Unicode class (\p), which may differ between regions' releases; list the characters`)
		}
	case opDivide, opPackage:
		return n.checkDivisor()
	case opChoose:
		return n.args[0].expect(kindBool)
	case opIn:
		return n.args[1].expect(kindList)
	case opExists, opAll:
		return errors.Join(n.args[0].expect(kindList), n.args[1].expect(kindBool))
	case opEqual, opUnequal, opLess, opAtMost, opGreater, opAtLeast:
		return n.checkComparison()
	}
	return nil
}

func (n *node) checkComparison() error {
	a, b := n.args[0], n.args[1]
	switch {
	case a.gives == kindNull || b.gives == kindNull:
		if n.op != opEqual && n.op != opUnequal {
			return errors.New("null has no order; use == or !=")
		}
		return nil
	case a.gives == kindTime:
		return b.expect(kindTime)
	case b.gives == kindTime:
		return a.expect(kindTime)
	case a.gives == kindBool && b.gives == kindNumber:
		return errors.New("the expression compares a condition with a number; write 0 < x && x < 9")
	case a.path != nil && a.path.Extension() && a.op == opPath:
		return nil
	}
	return b.checkQuoted()
}

// checkQuoted refuses data.plan == free, which would read an attribute that no event has.
func (n *node) checkQuoted() error {
	if n.op == opPath && n.path.Extension() {
		return fmt.Errorf("%.40s has no quotes, and would be an attribute; for text write %.40q, and put an attribute on the left", n.path.root, n.path.root)
	}
	return nil
}

// expect refuses a part that can never be of a kind.
func (n *node) expect(want kind) error {
	fits := want == kindAny || n.gives == kindAny || n.gives == want
	if !fits && n.gives == kindText {
		_, isNumber := n.literal.number()
		_, isTime := n.literal.time()
		varies := n.op != opLiteral
		fits = want == kindNumber && (varies || isNumber) || want == kindTime && (varies || isTime)
	}
	switch {
	case fits:
		return nil
	case want == kindTime:
		return errors.New(`a time is needed; write one in RFC 3339, like "2026-01-31T00:00:00Z"`)
	case want == kindBool:
		return fmt.Errorf(`the expression has %s where it needs a condition; write one like data.plan != "free" && data.tokens > 0`, kindNames[n.gives])
	}
	return fmt.Errorf("the expression has %s where it needs %s", kindNames[n.gives], kindNames[want])
}

func (n *node) checkDivisor() error {
	divisor, isConstant := n.args[1].literal.number()
	switch {
	case isConstant && n.op == opPackage && divisor.sign <= 0:
		return errors.New("the size of a package must be above 0")
	case isConstant && divisor.sign == 0:
		return errors.New("the expression divides by 0")
	}
	return nil
}

func (n *node) loops() bool { return n.op == opExists || n.op == opAll }

func (n *node) cost() int {
	cost := 1 + n.states
	for _, arg := range n.args {
		cost += arg.cost()
	}
	if n.loops() {
		cost += (max(loopCost, len(n.args[0].args)) - 1) * n.args[1].cost()
	}
	return cost
}

func (n *node) appendPaths(paths []*Path) []*Path {
	if n.op == opPath {
		paths = append(paths, n.path)
	}
	for _, arg := range n.args {
		paths = arg.appendPaths(paths)
	}
	return paths
}

func (n *node) needsSecond() bool {
	return n.op >= opDivide || slices.ContainsFunc(n.args, (*node).needsSecond)
}
