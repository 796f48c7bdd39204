package conflict

import (
	"slices"

	"replicator/internal/event"
)

// Policy says what becomes of concurrent writes to one key.
type Policy string

// The policies.
const (
	// LastWriterWins keeps the write that is later in settled order.
	LastWriterWins Policy = "last-writer-wins"
	// TypePriority keeps the write whose type is earlier in Rule.Order.
	TypePriority Policy = "type-priority"
	// RegionPriority keeps the write whose region is earlier in Rule.Order.
	RegionPriority Policy = "region-priority"
	// Fields keeps the later write to each top-level field of data. A deletion,
	// and data that is not an object, act on all fields.
	Fields Policy = "fields"
	// Manual keeps concurrent writes as siblings until a person decides.
	Manual Policy = "manual"
)

// Rule is how one stream judges writes. It may differ from call to call.
type Rule struct {
	Policy Policy
	// Order lists types or regions, strongest first. The unlisted come last,
	// and a tie goes to the write that is later in settled order.
	Order []string
	// Terminal lists the types that, once current, beat every later write.
	Terminal []string
	// DeleteOn lists the types that delete a key. The rule in force when a
	// write is applied decides for good whether it is a deletion.
	DeleteOn []string
}

// beats reports whether a wins over the concurrent write b.
func (rule *Rule) beats(a, b *Write) bool {
	if x, y := rule.rank(a), rule.rank(b); x != y {
		return x < y
	}
	return a.Place.Compare(b.Place) > 0
}

func (rule *Rule) rank(w *Write) int {
	i := -1
	switch rule.Policy {
	case TypePriority:
		i = indexOfType(rule.Order, w)
	case RegionPriority:
		i = slices.Index(rule.Order, w.Place.Origin.Region)
	}
	if i < 0 {
		return len(rule.Order)
	}
	return i
}

func (rule *Rule) isTerminal(w *Write) bool { return indexOfType(rule.Terminal, w) >= 0 }

func (rule *Rule) deletes(w *Write) bool { return indexOfType(rule.DeleteOn, w) >= 0 }

// indexOfType does not read the event when there are no types, as in most rules.
func indexOfType(types []string, w *Write) int {
	if len(types) == 0 {
		return -1
	}
	name := event.View(w.Event).Type()
	return slices.IndexFunc(types, func(t string) bool { return t == string(name) })
}
