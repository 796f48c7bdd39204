package schema

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// maxApplied limits the schemas that apply to one value once references are written out.
const maxApplied = 2000

type node = jsonschema.Schema

// eachInPlace calls f with every schema that s may apply to the value that s itself checks.
func eachInPlace(s *node, f func(*node)) {
	for _, group := range [...][]*node{{s.Ref, s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf} {
		for _, child := range group {
			if child != nil {
				f(child)
			}
		}
	}
	for _, child := range s.DependentSchemas {
		f(child)
	}
	for _, dependency := range s.Dependencies {
		if child, ok := dependency.(*node); ok {
			f(child)
		}
	}
}

// itemSchemas returns the schemas of the first items of an array and that of the rest, in any draft.
func itemSchemas(s *node) (first []*node, rest *node) {
	switch items := s.Items.(type) {
	case *node:
		return nil, items
	case []*node:
		return items, asNode(s.AdditionalItems)
	}
	return s.PrefixItems, s.Items2020
}

var nothing = &node{Bool: new(false)}

// asNode reads a keyword that holds a schema or a boolean. Nil takes anything.
func asNode(keyword any) *node {
	if keyword == false {
		return nothing
	}
	s, _ := keyword.(*node)
	return s
}

// reachable lists root and every schema that it uses, by location.
func reachable(root *node) []*node {
	seen := map[*node]bool{}
	var add func(*node)
	add = func(s *node) {
		if s == nil || seen[s] {
			return
		}
		seen[s] = true
		eachInPlace(s, add)
		first, rest := itemSchemas(s)
		others := []*node{rest, asNode(s.AdditionalProperties), s.PropertyNames, s.Contains, s.UnevaluatedItems, s.UnevaluatedProperties}
		for _, child := range slices.Concat(first, others, slices.Collect(maps.Values(s.Properties)), slices.Collect(maps.Values(s.PatternProperties))) {
			add(child)
		}
	}
	add(root)
	return slices.SortedFunc(maps.Keys(seen), func(a, b *node) int { return strings.Compare(a.Location, b.Location) })
}

// vetReferences refuses references that never end, that multiply, or whose
// target is known only while checking, so that their cost cannot be foreseen.
func vetReferences(root *node) error {
	const open, endless = -1, maxApplied + 2
	applied := map[*node]int{}
	var count func(*node) int
	count = func(s *node) int {
		if n := applied[s]; n == open {
			return endless
		} else if n > 0 {
			return n
		}
		applied[s] = open
		total, loops := 1, false
		eachInPlace(s, func(child *node) {
			n := count(child)
			total, loops = min(total+n, maxApplied+1), loops || n == endless
		})
		if loops {
			total = endless
		}
		applied[s] = total
		return total
	}
	for _, s := range reachable(root) {
		switch n := count(s); {
		case s.DynamicRef != nil || s.RecursiveRef != nil:
			return &fault{pointer(s.Location), "$dynamicRef and $recursiveRef are not supported, nor is a $ref to a metaschema that has them; use $ref within the schema"}
		case n == endless:
			return &fault{pointer(s.Location), "the $refs from here go round in a loop; a schema may refer to itself only for a field or an item"}
		case n > maxApplied:
			return &fault{pointer(s.Location), fmt.Sprintf("with its $refs written out, this applies over %d schemas to one value; simplify it", maxApplied)}
		}
	}
	return nil
}

// pointer returns the keys that lead to a location in the user's schema.
func pointer(location string) []string {
	fragment, ok := strings.CutPrefix(location, base+"#/")
	if !ok {
		return nil
	}
	keys := strings.Split(fragment, "/")
	for i, key := range keys {
		if plain, err := url.PathUnescape(key); err == nil {
			keys[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(plain)
		}
	}
	return keys
}
