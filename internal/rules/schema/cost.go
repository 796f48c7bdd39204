package schema

import (
	"encoding/json"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A step is about the work of applying one schema to one small value.
const (
	baseSteps    = 20_000
	stepsPerByte = 32
	maxSteps     = 2_000_000
)

func allowance(bytes int) int { return min(baseSteps+stepsPerByte*bytes, maxSteps) }

// affordable reports whether validation fits in the given steps. The validator
// cannot be interrupted, and alternatives that recur take time exponential in
// the depth of the data, so its worst case is walked first, with a meter.
func affordable(root *node, value any, steps int) bool {
	m := meter{left: steps}
	m.apply(root, value, 0)
	return m.left >= 0
}

type meter struct{ left int }

// apply charges for checking value against s, inside depth other schemas.
func (m *meter) apply(s *node, value any, depth int) {
	if s == nil || m.left < 0 {
		return
	}
	// The validator's errors and its search for loops both grow with the depth.
	m.left -= 1 + depth/8
	if s.Const != nil {
		m.compare(*s.Const, value)
	}
	if s.Enum != nil {
		m.left -= len(s.Enum.Values) / 16
		if _, text := value.(string); !text {
			for i := 0; i < len(s.Enum.Values) && m.left >= 0; i++ {
				m.compare(s.Enum.Values[i], value)
			}
		}
	}
	switch value := value.(type) {
	case json.Number:
		m.left -= weight(value) - 1
	case string:
		m.text(s, value)
	case []any:
		m.array(s, value, depth+1)
	case map[string]any:
		m.object(s, value, depth+1)
	}
	eachInPlace(s, func(child *node) { m.apply(child, value, depth+1) })
}

func (m *meter) compare(want, got any) {
	if _, number := got.(json.Number); number {
		m.left -= weight(got) - 1
	}
	m.left -= weight(want)
	switch want.(type) {
	case []any, map[string]any:
		m.left -= weight(got)
	}
}

func (m *meter) text(s *node, text string) {
	m.left -= len(text) / 256
	m.match(s.Pattern, text)
	if s.Format != nil {
		m.left -= len(text) / 16
		if s.Format.Name == "regex" {
			m.left -= 64 * len(text)
		}
	}
}

func (m *meter) match(re jsonschema.Regexp, text string) {
	if p, ok := re.(*pattern); ok {
		m.left -= 1 + p.size*len(text)/128
	}
}

func (m *meter) array(s *node, items []any, depth int) {
	m.left -= len(items) / 4
	if s.UniqueItems {
		// Up to 20 items are compared in pairs, and more are hashed.
		if len(items) <= 20 {
			m.left -= weight(items) * (1 + len(items)/2)
		} else {
			m.left -= weight(items) * 2
		}
	}
	first, rest := itemSchemas(s)
	for i := 0; i < len(items) && m.left >= 0; i++ {
		if i < len(first) {
			m.apply(first[i], items[i], depth)
		} else {
			m.apply(rest, items[i], depth)
		}
		m.apply(s.Contains, items[i], depth)
		m.apply(s.UnevaluatedItems, items[i], depth)
	}
}

func (m *meter) object(s *node, fields map[string]any, depth int) {
	m.left -= (len(fields) + len(s.Required)) / 4
	for _, names := range s.DependentRequired {
		m.left -= 1 + len(names)/4
	}
	for _, dependency := range s.Dependencies {
		names, _ := dependency.([]string)
		m.left -= 1 + len(names)/4
	}
	for name, value := range fields {
		m.left -= len(name) / 256
		if m.left < 0 {
			return
		}
		child, known := s.Properties[name]
		m.apply(child, value, depth)
		for re, child := range s.PatternProperties {
			m.match(re, name)
			if m.left >= 0 && re.MatchString(name) {
				known = true
				m.apply(child, value, depth)
			}
		}
		if !known {
			m.apply(asNode(s.AdditionalProperties), value, depth)
			m.apply(s.UnevaluatedProperties, value, depth)
		}
		if s.PropertyNames != nil {
			m.apply(s.PropertyNames, name, depth)
		}
	}
}

// weight is the steps that it takes to compare or hash all of a value.
func weight(value any) int {
	total := 1
	switch value := value.(type) {
	case json.Number:
		n, _ := digits(value)
		total += n / 16
	case string:
		total += len(value) / 256
	case []any:
		for _, item := range value {
			total += weight(item)
		}
	case map[string]any:
		for name, item := range value {
			total += len(name)/256 + weight(item)
		}
	}
	return total
}
