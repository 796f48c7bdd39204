package conflict

import (
	"fmt"
	"slices"
)

// Policy says what becomes of concurrent writes to one key.
type Policy string

// The policies.
const (
	// LastWriterWins keeps the write with the later place.
	LastWriterWins Policy = "last-writer-wins"
	// TypePriority keeps the write whose type is earlier in Rule.Order.
	TypePriority Policy = "type-priority"
	// RegionPriority keeps the write whose origin's Region is earlier in Rule.Order.
	RegionPriority Policy = "region-priority"
	// Fields keeps the later write to each top-level field of data. A deletion,
	// and data that is not an object, act on all fields. No write removes a single field:
	// one that is left out keeps its value, and one that is set to null stays, as null.
	Fields Policy = "fields"
	// Manual keeps concurrent writes as siblings until a person decides.
	Manual Policy = "manual"
)

// Rule is how a register judges writes. It may differ from call to call.
// A nil Rule, or an empty Policy, means LastWriterWins.
type Rule struct {
	Policy Policy
	// Order lists types or regions, strongest first. The unlisted come last,
	// and a tie goes to the write with the later place.
	Order []string
	// Terminal lists the types that, once current, beat every later write.
	Terminal []string
	// DeleteOn lists the types that delete a key. The rule in force when a
	// write is applied decides for good whether it is a deletion.
	DeleteOn []string
}

// checked fills in the default policy, or says why the rule cannot be used.
func (rule *Rule) checked() (_ *Rule, refusal error) {
	if rule == nil {
		return &Rule{Policy: LastWriterWins}, nil
	}
	switch rule.Policy {
	case LastWriterWins, TypePriority, RegionPriority, Fields, Manual:
		return rule, nil
	case "":
		filled := *rule
		filled.Policy = LastWriterWins
		return &filled, nil
	}
	return nil, fmt.Errorf("there is no policy %q; use one of the Policy constants", rule.Policy)
}

// beats reports whether a wins over the concurrent write b.
func (rule *Rule) beats(f *Format, a, b *entry) bool {
	if x, y := rule.rank(f, a), rule.rank(f, b); x != y {
		return x < y
	}
	return a.madeAt().Compare(b.madeAt()) > 0
}

func (rule *Rule) rank(f *Format, w *entry) int {
	i := -1
	switch rule.Policy {
	case TypePriority:
		i = indexOfType(f, rule.Order, w)
	case RegionPriority:
		i = slices.Index(rule.Order, w.madeAt().Origin.Region)
	}
	if i < 0 {
		return len(rule.Order)
	}
	return i
}

func (rule *Rule) isTerminal(f *Format, e *entry) bool { return indexOfType(f, rule.Terminal, e) >= 0 }

func (rule *Rule) deletes(f *Format, w *Write) bool {
	return indexOfType(f, rule.DeleteOn, &entry{Write: *w}) >= 0
}

// indexOfType does not read the event when there are no types, as in most rules.
func indexOfType(f *Format, types []string, e *entry) int {
	if len(types) == 0 {
		return -1
	}
	name := e.kind
	if name == nil {
		name = f.typeOf(&e.Write)
	}
	return slices.IndexFunc(types, func(t string) bool { return t == string(name) })
}

// rereadUpTo is the size of an event whose type costs less to read again than to remember.
const rereadUpTo = 1 << 10

// learnTypes remembers the types of large events in force, which the rule asks for at every write.
func (r *Register) learnTypes(rule *Rule) {
	unread := func(e entry) bool { return e.kind == nil && (len(e.Event) > rereadUpTo || len(r.held) > 2) }
	if len(rule.Terminal) == 0 && rule.Policy != TypePriority || !slices.ContainsFunc(r.held, unread) {
		return
	}
	r.held = slices.Clone(r.held)
	for i := range r.held {
		if h := &r.held[i]; h.kind == nil {
			h.kind = append([]byte{}, r.format.typeOf(&h.Write)...)
		}
	}
}
