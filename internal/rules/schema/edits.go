package schema

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// Edit is one place where the text of two schemas differs.
type Edit struct {
	// Path is like ".properties.total.type", and empty for the whole schema.
	Path string
	// Old and New are JSON, shortened for display, and empty where there is nothing.
	Old, New string
}

// Edits lists the differences by path. Either schema may be nil.
func Edits(old, next *Schema) []Edit {
	var a, b json.RawMessage
	if old != nil {
		a = old.canonical
	}
	if next != nil {
		b = next.canonical
	}
	return edits(nil, "", a, b)
}

func edits(all []Edit, path string, old, next json.RawMessage) []Edit {
	if bytes.Equal(old, next) {
		return all
	}
	var a, b map[string]json.RawMessage
	if json.Unmarshal(old, &a) != nil || json.Unmarshal(next, &b) != nil || a == nil || b == nil {
		edit := Edit{path, clip(string(old)), clip(string(next))}
		if edit.Old == edit.New {
			edit.New += " (differs in what is not shown)"
		}
		return append(all, edit)
	}
	both := maps.Clone(a)
	maps.Copy(both, b)
	for _, key := range slices.Sorted(maps.Keys(both)) {
		all = edits(all, field(path, key), a[key], b[key])
	}
	return all
}
