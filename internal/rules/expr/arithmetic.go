package expr

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"

	"replicator/internal/base/decimal"
)

// operand returns a value as a number, or else a failure.
func (v value) operand() (n decimal.Number, failed value) {
	switch {
	case v.kind == kindFailed:
		return n, v
	case v.isAbsent():
		return n, absentOperand
	case v.kind != kindNumber && v.kind != kindText:
		return n, notNumber
	}
	n, err := decimal.Parse(bytes.TrimSpace(v.text))
	if err != nil {
		return n, notNumber
	}
	return n, value{}
}

func numberValue(n decimal.Number) value { return value{kindNumber, []byte(n.String())} }

// worse chooses between failures. An absent operand, which coalesce forgives, must not hide another.
func worse(a, b value) value {
	if a.kind != kindFailed || a.is(absentOperand) && b.kind == kindFailed {
		return b
	}
	return a
}

func arithmetic(o op, a, b value) value {
	x, failedA := a.operand()
	y, failedB := b.operand()
	switch failed := worse(failedA, failedB); {
	case failed.kind == kindFailed:
		return failed
	case o == opAdd:
		return numberValue(x.Add(y))
	case o == opSubtract:
		return numberValue(x.Sub(y))
	case o == opMultiply:
		return numberValue(x.Mul(y))
	case y.Sign() == 0:
		return divisionByZero
	}
	return numberValue(x.Div(y))
}

// calculate evaluates a function whose arguments are all numbers.
func (r *Input) calculate(n *node, item value) value {
	args := make([]decimal.Number, len(n.args))
	var failed value
	for i, arg := range n.args {
		r.steps += arithmeticSteps
		operand, why := r.eval(arg, item).operand()
		args[i], failed = operand, worse(failed, why)
	}
	if failed.kind == kindFailed {
		return failed
	}
	x := args[0]
	switch n.op {
	case opRound:
		x = x.Round(n.number, decimal.HalfAwayFromZero)
	case opRoundEven:
		x = x.Round(n.number, decimal.HalfEven)
	case opCeil:
		x = x.Round(0, decimal.Ceiling)
	case opFloor:
		x = x.Round(0, decimal.Floor)
	case opAbs:
		if x.Sign() < 0 {
			x = x.Neg()
		}
	case opLeast:
		x = slices.MinFunc(args, decimal.Number.Compare)
	case opGreatest:
		x = slices.MaxFunc(args, decimal.Number.Compare)
	case opGraduated:
		x = graduated(x, n.limits, args[1:])
	case opVolume:
		x = x.Mul(args[1+tierOf(x, n.limits)])
	case opPackage:
		if args[1].Sign() <= 0 {
			return emptyPackage
		}
		x = x.DivRound(args[1], 0, decimal.Ceiling).Mul(args[2])
	}
	return numberValue(x)
}

// tierOf returns the first tier whose limit the quantity does not exceed.
func tierOf(quantity decimal.Number, limits []decimal.Number) int {
	tier, _ := slices.BinarySearchFunc(limits, quantity, decimal.Number.Compare)
	return tier
}

// graduated prices each part of a quantity by the tier that it lies in.
func graduated(quantity decimal.Number, limits, prices []decimal.Number) (total decimal.Number) {
	var below decimal.Number
	last := tierOf(quantity, limits)
	for tier, limit := range limits[:last] {
		total, below = total.Add(limit.Sub(below).Mul(prices[tier])), limit
	}
	return total.Add(quantity.Sub(below).Mul(prices[last]))
}

func (c *compiler) rounding(sig signature, x, places ast.Expr) (*node, error) {
	count, isWhole := places.AsLiteral().(types.Int)
	if !isWhole || count < 0 || count > decimal.MaxDigits {
		return nil, fmt.Errorf("the decimals to round to must be a whole number from 0 to %d; write round(amount, 2)", decimal.MaxDigits)
	}
	n, err := c.apply(sig, []ast.Expr{x})
	if err != nil {
		return nil, err
	}
	n.number = int(count)
	return n, nil
}

var errTiers = errors.New("tiers are a list of [up to and including, price of a unit], and the last has null for its limit; write [[1000, 0], [null, 0.002]]")

// tiers returns a node whose arguments are the quantity and then each price.
func (c *compiler) tiers(sig signature, quantity, table ast.Expr) (*node, error) {
	rows := table.AsList().Elements()
	args := []ast.Expr{quantity}
	var limits []decimal.Number
	var below decimal.Number
	for i, row := range rows {
		cells := row.AsList().Elements()
		if len(cells) != 2 || cells[0].Kind() != ast.LiteralKind {
			return nil, errTiers
		}
		args = append(args, cells[1])
		constant, err := c.literal(cells[0])
		if err != nil {
			return nil, err
		}
		if i == len(rows)-1 && constant.gives == kindNull {
			break
		}
		limit, failed := constant.literal.operand()
		if failed.kind == kindFailed {
			return nil, errTiers
		}
		if limit.Compare(below) <= 0 {
			return nil, fmt.Errorf("the tiers are out of order: the limit %s must be above %s", limit, below)
		}
		limits, below = append(limits, limit), limit
	}
	if len(limits) == len(rows) {
		return nil, errTiers
	}
	n, err := c.apply(sig, args)
	if err != nil {
		return nil, err
	}
	n.limits = limits
	return n, nil
}
