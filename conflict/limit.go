package conflict

import "fmt"

// Measure is something about a register that has a limit.
type Measure string

// The measures.
const (
	// FieldCount is limited to MaxFields, and MergedSize to MaxMergedSize.
	FieldCount Measure = "fields"
	MergedSize Measure = "bytes in the events that own its fields"
	// SiblingCount is limited to MaxSiblings.
	SiblingCount Measure = "writes in its open conflict"
)

// LimitError is the refusal of a write that would take a register past a limit.
type LimitError struct {
	Of Measure
	// Size is what the register would have come to.
	Size, Limit int
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("the key would have %d %s, and the limit is %d", e.Size, e.Of, e.Limit)
}
