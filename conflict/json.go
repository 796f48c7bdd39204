package conflict

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// field is a top-level field of data. Its quoted name and value are as they were sent.
type field struct{ name, quoted, value string }

func byName(a, b field) int { return strings.Compare(a.name, b.name) }

// fieldsOf returns an object's fields sorted by name. Of a repeated name it
// takes the last, as most readers of JSON do.
func fieldsOf(object []byte) []field {
	fields := make([]field, 0, 4)
	gjson.ParseBytes(object).ForEach(func(name, value gjson.Result) bool {
		fields = append(fields, field{name.Str, name.Raw, value.Raw})
		return true
	})
	slices.Reverse(fields)
	slices.SortStableFunc(fields, byName)
	return slices.CompactFunc(fields, func(a, b field) bool { return a.name == b.name })
}

func find(sorted []field, name string) *field {
	if i, ok := slices.BinarySearchFunc(sorted, field{name: name}, byName); ok {
		return &sorted[i]
	}
	return nil
}

func namesOf(fields []field) []string {
	var names []string
	for _, f := range fields {
		names = append(names, f.name)
	}
	return names
}

// sameJSON ignores white space, escapes and the order of fields. Numbers are
// compared as written, so that no rounding can hide a conflict.
func sameJSON(a, b string) bool {
	if a == b {
		return true
	}
	var x, y any
	return decodeJSON(a, &x) && decodeJSON(b, &y) && reflect.DeepEqual(x, y)
}

func decodeJSON(text string, into *any) bool {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	return d.Decode(into) == nil
}
