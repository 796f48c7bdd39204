package schema

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
)

// bound is a keyword that limits values of one type from below (+1) or above (-1).
type bound struct {
	keyword, of string
	side        int
	get         func(*node) *big.Rat
	// stricter is the keyword that implies this one at the same figure.
	stricter func(*node) *big.Rat
}

func count(n *int) *big.Rat {
	if n == nil {
		return nil
	}
	return big.NewRat(int64(*n), 1)
}

func minimum(s *node) *big.Rat { return s.Minimum }
func maximum(s *node) *big.Rat { return s.Maximum }
func above(s *node) *big.Rat   { return s.ExclusiveMinimum }
func below(s *node) *big.Rat   { return s.ExclusiveMaximum }

var bounds = []bound{
	{"minimum", "integer", +1, minimum, above},
	{"maximum", "integer", -1, maximum, below},
	{"exclusiveMinimum", "integer", +1, above, nil},
	{"exclusiveMaximum", "integer", -1, below, nil},
	{"minLength", "string", +1, func(s *node) *big.Rat { return count(s.MinLength) }, nil},
	{"maxLength", "string", -1, func(s *node) *big.Rat { return count(s.MaxLength) }, nil},
	{"minItems", "array", +1, func(s *node) *big.Rat { return count(s.MinItems) }, nil},
	{"maxItems", "array", -1, func(s *node) *big.Rat { return count(s.MaxItems) }, nil},
	{"minProperties", "object", +1, func(s *node) *big.Rat { return count(s.MinProperties) }, nil},
	{"maxProperties", "object", -1, func(s *node) *big.Rat { return count(s.MaxProperties) }, nil},
}

func (c *comparison) bounds(path string, old []*node, s *node, types []string) {
	demand := func(of, keyword, value string, implied func(*node) bool) {
		if slices.Contains(types, of) && !slices.ContainsFunc(old, implied) {
			c.note(path, "now has %s %s", keyword, value)
		}
	}
	for _, b := range bounds {
		if now := b.get(s); now != nil {
			within := func(was *big.Rat) bool { return was != nil && was.Cmp(now)*b.side >= 0 }
			demand(b.of, b.keyword, decimal(now), func(o *node) bool { return within(b.get(o)) || b.stricter != nil && within(b.stricter(o)) })
		}
	}
	if s.MultipleOf != nil {
		demand("integer", "multipleOf", decimal(s.MultipleOf), func(o *node) bool {
			return o.MultipleOf != nil && new(big.Rat).Quo(o.MultipleOf, s.MultipleOf).IsInt()
		})
	}
	if s.Pattern != nil {
		demand("string", "the pattern", show(s.Pattern.String()), func(o *node) bool { return o.Pattern != nil && o.Pattern.String() == s.Pattern.String() })
	}
	if s.Format != nil {
		demand("string", "the format", show(s.Format.Name), func(o *node) bool { return o.Format != nil && o.Format.Name == s.Format.Name })
	}
	if s.UniqueItems {
		demand("array", "uniqueItems", "true", func(o *node) bool { return o.UniqueItems })
	}
}

// takesAllOf reports whether next is seen to take everything that old does.
func (c *comparison) takesAllOf(old, next *node) bool {
	trial := comparison{seen: c.seen, left: c.left}
	trial.compare("", []*node{old}, next)
	return len(trial.lines) == 0
}

func (c *comparison) same(a, b *node) bool { return c.takesAllOf(a, b) && c.takesAllOf(b, a) }

// conditions covers the keywords that are not followed to a field: it warns
// unless one of the old schemas is seen to imply them.
func (c *comparison) conditions(path string, old []*node, s *node) {
	doubt := func(present bool, keyword string, implied func(*node) bool) {
		if present && !slices.ContainsFunc(old, implied) {
			c.note(path, "may no longer meet `%s`", keyword)
		}
	}
	covered := func(was *node) bool {
		return slices.ContainsFunc(s.AnyOf, func(now *node) bool { return c.takesAllOf(was, now) })
	}
	doubt(s.AnyOf != nil, "anyOf", func(o *node) bool {
		return o.AnyOf == nil && covered(o) || o.AnyOf != nil && !slices.ContainsFunc(o.AnyOf, func(was *node) bool { return !covered(was) })
	})
	doubt(s.OneOf != nil, "oneOf", func(o *node) bool { return slices.EqualFunc(o.OneOf, s.OneOf, c.same) })
	doubt(s.Not != nil, "not", func(o *node) bool { return o.Not != nil && c.takesAllOf(s.Not, o.Not) })
	doubt(s.If != nil, "if", func(o *node) bool {
		return o.If != nil && c.same(o.If, s.If) && c.takesAllOf(o.Then, s.Then) && c.takesAllOf(o.Else, s.Else)
	})
	doubt(s.Contains != nil, "contains", func(o *node) bool {
		return o.Contains != nil && c.same(o.Contains, s.Contains) && show([]*int{o.MinContains, o.MaxContains}) == show([]*int{s.MinContains, s.MaxContains})
	})
	doubt(s.PropertyNames != nil, "propertyNames", func(o *node) bool { return c.takesAllOf(o.PropertyNames, s.PropertyNames) })
	doubt(s.UnevaluatedItems != nil, "unevaluatedItems", func(o *node) bool {
		return c.takesAllOf(o.UnevaluatedItems, s.UnevaluatedItems) && subset(evaluated(o), evaluated(s))
	})
	doubt(s.UnevaluatedProperties != nil, "unevaluatedProperties", func(o *node) bool {
		return c.takesAllOf(o.UnevaluatedProperties, s.UnevaluatedProperties) && subset(evaluated(o), evaluated(s))
	})
	for _, name := range slices.Sorted(maps.Keys(s.DependentRequired)) {
		doubt(true, "dependentRequired", func(o *node) bool { return subset(s.DependentRequired[name], o.DependentRequired[name]) })
	}
	for _, name := range slices.Sorted(maps.Keys(s.DependentSchemas)) {
		doubt(true, "dependentSchemas", func(o *node) bool { return c.takesAllOf(o.DependentSchemas[name], s.DependentSchemas[name]) })
	}
	for _, name := range slices.Sorted(maps.Keys(s.Dependencies)) {
		doubt(true, "dependencies", func(o *node) bool {
			was, _ := o.Dependencies[name].([]string)
			now, _ := s.Dependencies[name].([]string)
			return subset(now, was) && c.takesAllOf(asNode(o.Dependencies[name]), asNode(s.Dependencies[name]))
		})
	}
}

// evaluated names the fields and items that s and its conjuncts describe. What
// depends on the data gets a name that no other schema shares.
func evaluated(s *node) (names []string) {
	for _, part := range conjuncts(nil, s) {
		for name := range part.Properties {
			names = append(names, "field "+name)
		}
		for re := range part.PatternProperties {
			names = append(names, "pattern "+re.String())
		}
		first, rest := itemSchemas(part)
		for i := range first {
			names = append(names, fmt.Sprint("item ", i))
		}
		if rest != nil || part != s && part.UnevaluatedItems != nil {
			names = append(names, "other items")
		}
		if part.AdditionalProperties != nil || part != s && part.UnevaluatedProperties != nil {
			names = append(names, "other fields")
		}
		if part.AnyOf != nil || part.OneOf != nil || part.If != nil || part.Contains != nil || part.DependentSchemas != nil {
			names = append(names, fmt.Sprintf("%p", part))
		}
	}
	return names
}

func subset(some, all []string) bool {
	all = slices.Sorted(slices.Values(all))
	return !slices.ContainsFunc(some, func(name string) bool { _, found := slices.BinarySearch(all, name); return !found })
}
