package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

func (c *comparison) fields(path string, old []*node, s *node) {
	required, names := map[string]bool{}, map[string]bool{}
	var others []*node
	for _, o := range old {
		for _, name := range o.Required {
			required[name] = true
		}
		for name := range o.Properties {
			names[name] = true
		}
		others = append(others, asNode(o.AdditionalProperties))
	}
	for _, name := range s.Required {
		*c.left--
		if !required[name] {
			c.note(field(path, name), "is now required")
		}
	}
	for name := range s.Properties {
		names[name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		*c.left--
		if *c.left < 0 {
			return
		}
		var before []*node
		for _, o := range old {
			before = append(before, fieldSchemas(o, name)...)
		}
		for _, next := range fieldSchemas(s, name) {
			c.compare(field(path, name), before, next)
		}
	}
	rest := asNode(s.AdditionalProperties)
	if rest == nothing && !slices.Contains(others, nothing) {
		c.note(path, "no longer takes fields that the schema does not list")
	} else {
		c.compare(path+".*", others, rest)
	}
	// Fields that match a pattern are compared pattern by pattern.
	before, now := map[string][]*node{}, map[string]*node{}
	for _, o := range old {
		for re, child := range o.PatternProperties {
			before[re.String()], now[re.String()] = append(before[re.String()], child), rest
		}
	}
	for re, child := range s.PatternProperties {
		now[re.String()] = child
	}
	for _, text := range slices.Sorted(maps.Keys(now)) {
		c.compare(path+"[/"+clip(text)+"/]", before[text], now[text])
	}
}

func fieldSchemas(s *node, name string) (all []*node) {
	if child := s.Properties[name]; child != nil {
		all = append(all, child)
	}
	for re, child := range s.PatternProperties {
		if re.MatchString(name) {
			all = append(all, child)
		}
	}
	if all == nil {
		return []*node{asNode(s.AdditionalProperties)}
	}
	slices.SortFunc(all, func(a, b *node) int { return strings.Compare(a.Location, b.Location) })
	return all
}

func (c *comparison) items(path string, old []*node, s *node) {
	first, _ := itemSchemas(s)
	count := len(first)
	for _, o := range old {
		first, _ := itemSchemas(o)
		count = max(count, len(first))
	}
	at := func(s *node, i int) *node {
		first, rest := itemSchemas(s)
		if i < len(first) {
			return first[i]
		}
		return rest
	}
	for i := 0; i <= count && *c.left >= 0; i++ {
		var before []*node
		for _, o := range old {
			before = append(before, at(o, i))
		}
		index := "[*]"
		if i < count {
			index = fmt.Sprintf("[%d]", i)
		}
		c.compare(path+index, before, at(s, i))
	}
}
