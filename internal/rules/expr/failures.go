package expr

import (
	"bytes"

	"replicator/internal/base/reason"
)

// The ways in which an evaluation fails. Their codes reach the digests: changing one changes the fold's semantics.
var (
	tooCostly    = failure("expression-too-costly", reason.FilterTooCostly, "takes too many steps on this event")
	notCondition = failure("expression-needs-condition", reason.FilterNeedsCondition, "needs true or false, and found something else or nothing")
	notOrdered   = failure("expression-needs-order", reason.FilterNeedsOrder, "orders values that have no order: one is absent, or they are of different kinds")
	notSingle    = failure("expression-needs-single-value", reason.FilterNeedsSingle, "needs a single value, and found a list, an object or nothing")
	notNumber    = failure("expression-needs-number", reason.FilterNeedsNumber, "needs a number of at most 64 digits on each side of the point, and found something else")
	notText      = failure("expression-needs-text", reason.FilterNeedsText, "needs text, and found something else or nothing")
	notTime      = failure("expression-needs-time", reason.FilterNeedsTime, "needs a time in RFC 3339, and found something else or nothing")
	notList      = failure("expression-needs-list", reason.FilterNeedsList, "needs a list, and found something else or nothing")

	absentOperand  = failure("absent-operand", reason.FilterNeedsNumber, "calculates with a field that is absent, null or empty; coalesce(data.x, 0) gives it a default")
	divisionByZero = failure("division-by-zero", "", "divides by 0")
	emptyPackage   = failure("empty-package", "", "has a package whose size is not above 0")
)

// inFilter has the codes that semantics 1 gave a filter's failures, which they keep.
var inFilter = map[reason.Code]reason.Code{}

func failure(code, filterCode reason.Code, what string) value {
	inFilter[reason.Define(code, "{of} "+what)] = filterCode
	return value{kindFailed, []byte(code)}
}

func (v value) is(failed value) bool { return v.kind == kindFailed && bytes.Equal(v.text, failed.text) }

// reason returns that of a failure, in the part of a rule that is named.
func (v value) reason(of string) *reason.Reason { return reason.Code(v.text).With("of", of) }
