package schema

import (
	"fmt"
	"slices"
	"strings"
)

const maxComparisons = 20_000

// Narrowings says, a line for each, how next may refuse data that old took.
// A nil schema takes anything. Where it cannot tell, it says so.
func Narrowings(old, next *Schema) []string {
	if next == nil {
		return nil
	}
	var before []*node
	if old != nil {
		if string(old.canonical) == string(next.canonical) {
			return nil
		}
		before = []*node{old.root}
	}
	c := comparison{seen: map[string]bool{}, left: new(maxComparisons)}
	c.compare("data", before, next.root)
	if *c.left < 0 {
		c.note("data", "has a schema too intricate to compare in full")
	}
	slices.Sort(c.lines)
	return slices.Compact(c.lines)
}

type comparison struct {
	// seen ends the comparison of schemas that contain themselves.
	seen  map[string]bool
	left  *int
	lines []string
}

func (c *comparison) note(path, format string, args ...any) {
	c.lines = append(c.lines, path+" "+fmt.Sprintf(format, args...))
}

// conjuncts follows $ref and allOf, to every schema that a value must fit.
func conjuncts(all []*node, more ...*node) []*node {
	for _, s := range more {
		if s != nil && !slices.Contains(all, s) {
			all = conjuncts(conjuncts(append(all, s), s.Ref), s.AllOf...)
		}
	}
	return all
}

// compare notes each demand that next makes of the value at path, and that none of the old schemas made.
func (c *comparison) compare(path string, old []*node, next *node) {
	if next == nil || *c.left < 0 {
		return
	}
	old = conjuncts(nil, old...)
	key := fmt.Sprintf("%p %v", next, addresses(old))
	*c.left -= 1 + len(old)
	if c.seen[key] || slices.ContainsFunc(old, refusesAll) {
		return
	}
	c.seen[key] = true
	defer delete(c.seen, key)
	for _, s := range conjuncts(nil, next) {
		*c.left--
		if refusesAll(s) {
			c.note(path, "is no longer allowed")
			return
		}
		types := typesOf(old)
		c.values(path, old, s, types)
		c.bounds(path, old, s, types)
		if slices.Contains(types, "object") {
			c.fields(path, old, s)
		}
		if slices.Contains(types, "array") {
			c.items(path, old, s)
		}
		c.conditions(path, old, s)
	}
}

func addresses(all []*node) (texts []string) {
	for _, s := range all {
		texts = append(texts, fmt.Sprintf("%p", s))
	}
	return texts
}

func refusesAll(s *node) bool { return s.Bool != nil && !*s.Bool }

func takesType(s *node, name string) bool {
	if s.Types == nil || s.Types.IsEmpty() {
		return true
	}
	names := s.Types.ToStrings()
	return slices.Contains(names, name) || name == "integer" && slices.Contains(names, "number")
}

var allTypes = strings.Fields("array boolean integer null number object string")

func typesOf(all []*node) []string {
	return slices.DeleteFunc(slices.Clone(allTypes), func(name string) bool {
		return slices.ContainsFunc(all, func(s *node) bool { return !takesType(s, name) })
	})
}

// listed returns the only values that s takes, as JSON, or nil.
func listed(s *node) (values []string) {
	if s.Const != nil {
		return []string{string(encode(*s.Const))}
	}
	if s.Enum != nil {
		values = []string{}
		for _, value := range s.Enum.Values {
			values = append(values, string(encode(value)))
		}
		slices.Sort(values)
	}
	return values
}

func (c *comparison) values(path string, old []*node, s *node, types []string) {
	if slices.ContainsFunc(types, func(name string) bool { return !takesType(s, name) }) {
		was := "anything"
		if len(types) < len(allTypes) {
			number := slices.Contains(types, "number")
			was = strings.Join(slices.DeleteFunc(slices.Clone(types), func(name string) bool { return number && name == "integer" }), " or ")
		}
		c.note(path, "must now be %s, and could be %s", strings.Join(s.Types.ToStrings(), " or "), was)
	}
	now := listed(s)
	if now == nil {
		return
	}
	*c.left -= len(now) / 16
	for _, o := range old {
		if before := listed(o); before != nil {
			*c.left -= len(before) / 16
			if lost := slices.DeleteFunc(before, func(v string) bool { _, kept := slices.BinarySearch(now, v); return kept }); len(lost) > 0 {
				c.note(path, "can no longer be %s", clip(strings.Join(lost, ", ")))
			}
			return
		}
	}
	c.note(path, "must now be one of %s", clip(strings.Join(now, ", ")))
}
