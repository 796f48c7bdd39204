package rules

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Inputs gives, for the stream of each window, join and saga, the sorted streams that go into it.
type Inputs map[string][]string

// With returns the inputs together with those of the rules in a record. It leaves in as it is.
func (in Inputs) With(record []byte) (Inputs, error) {
	var doc document
	if err := json.Unmarshal(DocumentOf(record), &doc); err != nil {
		return nil, fmt.Errorf("read the inputs of stored rules: %w", err)
	}
	all := Inputs{}
	maps.Copy(all, in)
	add := func(derived string, streams ...string) {
		all[derived] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(all[derived], streams))))
	}
	for name, w := range doc.Windows {
		add("window."+name, w.Stream)
	}
	for name, j := range doc.Joins {
		add("join."+name, j.Left.Stream, j.Right.Stream)
	}
	for name, s := range doc.Sagas {
		add("saga."+name, s.Start.Stream)
		for _, step := range s.Steps {
			add("saga."+name, step.Stream)
		}
	}
	return all, nil
}

// Only returns the rules whose own stream, published or derived, the caller may see.
func (r *Rules) Only(sees func(stream string) bool) *Rules {
	part := *r
	part.Streams, part.Windows = only(r.Streams, "", sees), only(r.Windows, "window.", sees)
	part.Joins, part.Sagas = only(r.Joins, "join.", sees), only(r.Sagas, "saga.", sees)
	return &part
}

func only[T any](all map[string]T, prefix string, sees func(string) bool) map[string]T {
	part := maps.Clone(all)
	maps.DeleteFunc(part, func(name string, _ T) bool { return !sees(prefix + name) })
	return part
}
