package vclock

import "strconv"

// Order is how one clock stands to another.
type Order int

// The results of [Clock.Compare].
const (
	// Equal means that both have seen the same events.
	Equal Order = iota
	// Before means that the other has seen all that this one has, and more.
	Before
	// After means that this one has seen all that the other has, and more.
	After
	// Concurrent means that each has seen an event that the other has not.
	Concurrent
)

func (o Order) String() string {
	switch o {
	case Equal:
		return "equal"
	case Before:
		return "before"
	case After:
		return "after"
	case Concurrent:
		return "concurrent"
	}
	return "Order(" + strconv.Itoa(int(o)) + ")"
}

// Compare returns how c stands to other.
func (c Clock) Compare(other Clock) Order {
	covers, covered := c.Covers(other), other.Covers(c)
	switch {
	case covers && covered:
		return Equal
	case covered:
		return Before
	case covers:
		return After
	}
	return Concurrent
}
