package expr

import (
	"bytes"
	"strconv"
	"time"
	"unicode/utf8"

	"replicator/internal/event"
)

// The count of steps reaches the digests: changing it changes the fold's semantics.
const (
	nodeSteps       = 16
	arithmeticSteps = 1024
)

func (v value) isTrue() bool { return v.kind == kindBool && v.text[0] == 't' }

// Input is what expressions are evaluated on. All that are evaluated on one share one limit on their work.
type Input struct {
	event     *event.Event
	origin    string
	semantics uint64
	named     []value
	steps     int64
}

// OfEvent returns the input of expressions over an event.
func OfEvent(e *event.Event, origin string, semantics uint64) Input {
	return Input{event: e, origin: origin, semantics: semantics}
}

// Append gives the next of the scope's Names its value, which is null unless present is set.
func (r *Input) Append(text string, present bool) {
	var v value
	if present {
		v = value{kindText, []byte(text)}
	}
	r.named = append(r.named, v)
}

// Named returns what Append was given for one of the scope's Names.
func (r *Input) Named(i int) (text string, present bool) {
	return string(r.named[i].text), r.named[i].kind != kindNull
}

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
func (r *Input) eval(n *node, item value) value {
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
	case opName:
		r.steps += int64(len(r.named[n.number].text))
		return r.named[n.number]
	case opCoalesce:
		return r.coalesce(n, item)
	case opRound, opRoundEven, opCeil, opFloor, opAbs, opLeast, opGreatest, opGraduated, opVolume, opPackage:
		return r.calculate(n, item)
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

// coalesce passes over what is null or empty, and over arithmetic on that.
func (r *Input) coalesce(n *node, item value) (v value) {
	for _, arg := range n.args {
		v = r.eval(arg, item)
		if !v.isAbsent() && !v.is(absentOperand) {
			break
		}
	}
	return v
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
func (r *Input) search(n, over *node, sought, item value) value {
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

func (r *Input) test(n *node, sought, item value) value {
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

func (r *Input) binary(n *node, a, b value) value {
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
	case opAdd, opSubtract, opMultiply, opDivide:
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
	n, failed := v.operand()
	switch {
	case failed.kind == kindFailed:
		return failed
	case o == opString:
		return value{kindText, []byte(n.String())}
	case o == opInt:
		whole, _, _ := bytes.Cut([]byte(n.String()), []byte("."))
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
