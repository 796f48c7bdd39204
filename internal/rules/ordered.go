package rules

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// ordered is a JSON object that keeps the order of its fields.
type ordered[V any] []field[V]

type field[V any] struct {
	name  string
	value V
}

func (doc ordered[V]) MarshalJSON() ([]byte, error) {
	fields := make([][]byte, len(doc))
	for i, f := range doc {
		fields[i] = fmt.Appendf(nil, "%s:%s", encode(f.name), encode(f.value))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(fields, []byte(","))), nil
}

func (doc *ordered[V]) UnmarshalJSON(data []byte) error {
	d := json.NewDecoder(bytes.NewReader(data))
	if open, err := d.Token(); err != nil || open != json.Delim('{') {
		return fmt.Errorf("%.80s is not an object", data)
	}
	for d.More() {
		name, err := d.Token()
		if err != nil {
			return err
		}
		f := field[V]{name: fmt.Sprint(name)}
		if err := d.Decode(&f.value); err != nil {
			return err
		}
		*doc = append(*doc, f)
	}
	return nil
}

func (doc ordered[V]) String() string {
	var items []string
	for _, f := range doc {
		items = append(items, fmt.Sprintf("%s: %v", f.name, f.value))
	}
	return list(items)
}
