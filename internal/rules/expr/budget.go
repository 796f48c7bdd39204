package expr

import "errors"

// DocumentBudget is the budget of a document. A unit is about one instruction of a compiled pattern.
const DocumentBudget = 500_000

// ErrSpent is the error of a budget that is used up.
var ErrSpent = errors.New("the filters, expressions, schemas and patterns up to here cost too much to compile together; " +
	"shorten them, lower counted repeats like {1000}, or take (?i) off wide ranges")

// Budget bounds what the filters and schemas of one document cost to compile, which every region pays
// when the rules change and at each start. All is paid for before it is done. A nil one has no limit.
type Budget struct{ left int }

// NewBudget returns a budget of so many units.
func NewBudget(units int) *Budget { return &Budget{units} }

// Spend takes units, or returns ErrSpent.
func (b *Budget) Spend(units int) error {
	if b == nil {
		return nil
	}
	if units > b.left {
		return ErrSpent
	}
	b.left -= units
	return nil
}
