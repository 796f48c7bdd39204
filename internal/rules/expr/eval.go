package expr

import (
	"bytes"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"replicator/internal/base/reason"
	"replicator/internal/event"
	"replicator/windowing"
)

// These codes and the count of steps reach the digests: changing one changes the fold's semantics.
var (
	tooCostly    = failure(reason.FilterTooCostly)
	notCondition = failure(reason.FilterNeedsCondition)
	notOrdered   = failure(reason.FilterNeedsOrder)
	notSingle    = failure(reason.FilterNeedsSingle)
	notNumber    = failure(reason.FilterNeedsNumber)
	notText      = failure(reason.FilterNeedsText)
	notTime      = failure(reason.FilterNeedsTime)
	notList      = failure(reason.FilterNeedsList)
)

const (
	nodeSteps       = 16
	arithmeticSteps = 1024
)

func failure(code reason.Code) value { return value{kindFailed, []byte(code)} }

func (v value) isTrue() bool { return v.kind == kindBool && v.text[0] == 't' }

// run is the evaluation of a filter on one event.
type run struct {
	event     *event.Event
	origin    string
	semantics uint64
	steps     int64
}

// condition evaluates a whole filter.
func (r *run) condition(n *node) value { return truth(r.eval(n, value{})) }

func truth(v value) value {
	if v.kind == kindBool || v.kind == kindFailed {
		return v
	}
	if b, ok := v.bool(); ok {
		return boolean(b)
	}
	return notCondition
}

// eval evaluates a part, with the item that exists or all has reached.
func (r *run) eval(n *node, item value) value {
	r.steps += nodeSteps
	if r.steps > maxSteps {
		return tooCostly
	}
	switch n.op {
	case opLiteral:
		r.steps += int64(len(n.literal.text))
		return n.literal
	case opPath:
		r.steps += int64(len(r.event.Raw)) * int64(max(1, len(n.path.steps)))
		if n.gives != kindTime {
			return n.path.value(r.event, r.origin)
		}
		if t, ok := r.event.TimeUnder(r.semantics); ok {
			return value{kindTime, t.AppendFormat(nil, time.RFC3339Nano)}
		}
		return value{}
	case opItem:
		r.steps += int64(len(item.text)) * int64(max(1, len(n.path.steps)))
		if len(n.path.steps) == 0 {
			return item
		}
		if item.kind != kindList && item.kind != kindObject {
			return value{}
		}
		return valueOf(follow(item.text, n.path.steps))
	case opAnd, opOr:
		v := verdict{decisive: n.op == opOr}
		v.add(r.eval(n.args[0], item))
		if !v.found {
			v.add(r.eval(n.args[1], item))
		}
		return v.result()
	case opExists, opAll:
		return r.search(n, n.args[0], value{}, item)
	}
	a := r.eval(n.args[0], item)
	switch {
	case a.kind == kindFailed:
		return a
	case n.op == opIn:
		return r.search(n, n.args[1], a, item)
	case n.op == opChoose:
		a = truth(a)
		if a.kind == kindFailed {
			return a
		}
		if a.isTrue() {
			return r.eval(n.args[1], item)
		}
		return r.eval(n.args[2], item)
	case len(n.args) == 1:
		return unary(n.op, a)
	}
	b := r.eval(n.args[1], item)
	if b.kind == kindFailed {
		return b
	}
	return r.binary(n, a, b)
}

// verdict combines conditions as CEL does: one that decides the result wins over one that
// failed, in whichever order they come.
type verdict struct {
	// decisive is the value that decides the result, and found is set once a condition has had it.
	decisive bool
	found    bool
	failed   value
}

func (v *verdict) add(condition value) {
	condition = truth(condition)
	switch {
	case condition.kind != kindFailed:
		v.found = condition.isTrue() == v.decisive
	case v.failed.kind != kindFailed:
		v.failed = condition
	}
}

func (v *verdict) result() value {
	if !v.found && v.failed.kind == kindFailed {
		return v.failed
	}
	return boolean(v.found == v.decisive)
}

// search evaluates in, exists and all, over the items of a list or the names of an object.
func (r *run) search(n, over *node, sought, item value) value {
	v := verdict{decisive: n.op != opAll}
	if over.op == opList {
		for _, arg := range over.args {
			v.add(r.test(n, sought, r.eval(arg, item)))
			if v.found {
				break
			}
		}
		return v.result()
	}
	all := r.eval(over, item)
	if all.kind == kindFailed {
		return all
	}
	if all.kind != kindList && all.kind != kindObject {
		return notList
	}
	for raw, rest := next(all.text[1:]); raw != nil && r.steps <= maxSteps; raw, rest = next(rest) {
		v.add(r.test(n, sought, valueOf(raw)))
		if v.found {
			break
		}
		if all.kind == kindObject {
			_, rest = next(rest)
		}
	}
	return v.result()
}

func (r *run) test(n *node, sought, item value) value {
	if item.kind == kindFailed {
		return item
	}
	if n.op != opIn {
		return r.eval(n.args[1], item)
	}
	r.steps += nodeSteps + int64(len(sought.text))
	if same, ok := equal(sought, item); ok {
		return boolean(same)
	}
	return notSingle
}

func (r *run) binary(n *node, a, b value) value {
	switch n.op {
	case opEqual, opUnequal:
		if same, ok := equal(a, b); ok {
			return boolean(same == (n.op == opEqual))
		}
		return notSingle
	case opLess, opAtMost, opGreater, opAtLeast:
		c, ok := order(a, b)
		if !ok {
			return notOrdered
		}
		return boolean(c < 0 && n.op == opLess || c <= 0 && n.op == opAtMost || c > 0 && n.op == opGreater || c >= 0 && n.op == opAtLeast)
	case opAdd, opSubtract, opMultiply:
		r.steps += arithmeticSteps
		return arithmetic(n.op, a, b)
	}
	if a.kind != kindText || b.kind != kindText {
		return notText
	}
	switch n.op {
	case opStartsWith:
		return boolean(bytes.HasPrefix(a.text, b.text))
	case opEndsWith:
		return boolean(bytes.HasSuffix(a.text, b.text))
	case opContains:
		return boolean(bytes.Contains(a.text, b.text))
	}
	// The pattern's length stands in for its number of states, which may change with the regexp package.
	r.steps += int64(len(a.text)) * int64(len(b.text))
	if r.steps > maxSteps {
		return tooCostly
	}
	return boolean(n.pattern.Match(a.text))
}

func bounded(v value) (number, bool) {
	n, ok := v.number()
	return n, ok && n.within(windowing.MaxDigits)
}

func arithmetic(o op, a, b value) value {
	m, okA := bounded(a)
	n, okB := bounded(b)
	if !okA || !okB {
		return notNumber
	}
	var result big.Rat
	switch o {
	case opAdd:
		result.Add(m.rat(), n.rat())
	case opSubtract:
		result.Sub(m.rat(), n.rat())
	default:
		result.Mul(m.rat(), n.rat())
	}
	decimals, _ := result.FloatPrec()
	return value{kindNumber, []byte(result.FloatString(decimals))}
}

func unary(o op, v value) value {
	switch {
	case o == opHas:
		return boolean(v.kind != kindNull)
	case o == opSize:
		return size(v)
	case o == opNot:
		v = truth(v)
		if v.kind == kindFailed {
			return v
		}
		return boolean(!v.isTrue())
	case o == opTimestamp:
		if _, ok := v.time(); !ok {
			return notTime
		}
		return value{kindTime, v.text}
	case o == opString && (v.kind == kindNull || v.kind == kindList || v.kind == kindObject):
		return notSingle
	case o == opString && v.kind != kindNumber:
		return value{kindText, v.text}
	}
	n, ok := bounded(v)
	switch {
	case !ok:
		return notNumber
	case o == opString:
		return value{kindText, n.append(nil)}
	case o == opInt:
		whole, _, _ := bytes.Cut(n.append(nil), []byte("."))
		return value{kindNumber, whole}
	}
	return value{kindNumber, v.text}
}

func size(v value) value {
	count := 0
	switch v.kind {
	case kindText:
		count = utf8.RuneCount(v.text)
	case kindList, kindObject:
		for raw, rest := next(v.text[1:]); raw != nil; raw, rest = next(rest) {
			count++
		}
		if v.kind == kindObject {
			count /= 2
		}
	default:
		return notList
	}
	return value{kindNumber, strconv.AppendInt(nil, int64(count), 10)}
}
