package rows

import (
	"fmt"
	"strings"
)

// A selector is a column's name as a flag spells it.
type selector struct{ flag, name, key string }

func selectors(flag string, names ...string) []selector {
	var all []selector
	for _, name := range names {
		if name != "" {
			all = append(all, selector{flag, Trim(name), NormalizeName(name)})
		}
	}
	return all
}

// find returns the index of the cell that s names, or -1. An exact spelling
// wins over loose ones.
func (r Row) find(s selector) (int, error) {
	found, rival := -1, -1
	for i, c := range r.Cells {
		if c.Name == s.name {
			return i, nil
		}
		if c.key == s.key {
			found, rival = i, found
		}
	}
	if rival >= 0 {
		return -1, questionf("%s %s fits both %s and %s; spell it exactly", s.flag, Quote(s.name), Quote(r.Cells[rival].Name), Quote(r.Cells[found].Name))
	}
	return found, nil
}

func (r Row) lacks(s selector) error {
	return fmt.Errorf("%s %s: no such column; there are %s", s.flag, Quote(s.name), r.names())
}

func (r Row) names() string {
	var names []string
	for _, c := range r.Cells[:min(len(r.Cells), 60)] {
		names = append(names, Quote(c.Name))
	}
	return strings.Join(names, ", ")
}
