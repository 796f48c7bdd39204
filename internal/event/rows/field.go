package rows

import (
	"fmt"
	"slices"
)

// A Field is a key of data that a rule reads.
type Field struct {
	Name string
	Rule string
	// Summed is set if the rule needs a number there.
	Summed bool
	// Key is set if the rule groups or matches by it.
	Key bool
	// Optional is set if the rule may do right without it.
	Optional bool
	// Aggregated is set if an aggregate reads it. A table may lack it, if it has what another aggregate of the rule reads.
	Aggregated bool
}

// A wanted is a field, with what the file showed of it.
type wanted struct {
	Field
	selector selector
	column   string // the last that gave it, or empty
	renamed  string // the first that gave it under another spelling
	clash    error  // two cells of a row fit, and neither exactly

	empty      int // the rows that have no value for it
	firstEmpty int // the line of the first of those
}

// wantedOf gives each name once, with the most that any rule asks of it.
func wantedOf(fields []Field) (all []wanted) {
	for _, f := range fields {
		i := slices.IndexFunc(all, func(w wanted) bool { return w.Name == f.Name })
		if i < 0 {
			all = append(all, wanted{Field: f, selector: selector{f.Rule + ": the field", f.Name, NormalizeName(f.Name)}})
			continue
		}
		all[i].Summed = all[i].Summed || f.Summed
		all[i].Key = all[i].Key || f.Key
	}
	return all
}

// spellings returns the keys that rules know a row's cells by, where those are not their names.
func (m *Mapper) spellings(row Row) (keys map[int]string) {
	for n := range m.wanted {
		w := &m.wanted[n]
		i, err := row.find(w.selector)
		if err != nil && w.clash == nil {
			w.clash = &LineError{row.Line, err}
		}
		if err != nil || i < 0 {
			continue
		}
		name := row.Cells[i].Name
		if name != w.Name {
			if keys[i] != "" || slices.ContainsFunc(m.wanted, func(other wanted) bool { return other.Name == name }) {
				continue // another rule has the cell under its own spelling
			}
			if keys == nil {
				keys = map[int]string{}
			}
			keys[i] = w.Name
			if w.renamed == "" {
				w.renamed = name
			}
		}
		w.column = name
	}
	return keys
}

// uses says what the rules do with a column. While nothing says which columns matter, any may.
func (m *Mapper) uses(c *column) (read, summed bool) {
	key := NormalizeName(c.name)
	read = !m.mapping.Ruled && len(m.numbers) == 0
	for _, w := range m.wanted {
		if w.selector.key == key {
			read, summed = true, summed || w.Summed
		}
	}
	return read, summed
}

// absent lists the fields that no row had, and that --absent does not name.
func (m *Mapper) absent() (fields []wanted) {
	for _, w := range m.wanted {
		if w.column == "" && !m.excused(w) {
			fields = append(fields, w)
		}
	}
	return fields
}

// excused reports whether --absent names a field.
func (m *Mapper) excused(w wanted) bool {
	return slices.ContainsFunc(m.mapping.Absent, func(name string) bool { return NormalizeName(name) == w.selector.key })
}

func (m *Mapper) fieldNotes() (notes []string) {
	for _, w := range m.wanted {
		if w.renamed != "" {
			notes = append(notes, fmt.Sprintf("column %s is published as %s, which %s reads", Quote(w.renamed), Quote(w.Name), w.Rule))
		}
	}
	for _, w := range m.absent() {
		notes = append(notes, fmt.Sprintf("%s reads %s, which no row has", w.Rule, Quote(w.Name)))
	}
	return notes
}

// fieldDoubt returns an error if two cells fit a field, or a table lacks a column that a rule needs.
// JSON objects leave out what they have no value for.
func (m *Mapper) fieldDoubt(sample Row) error {
	for _, w := range m.wanted {
		if w.clash != nil {
			return w.clash
		}
	}
	for _, w := range m.absent() {
		i := slices.IndexFunc(m.mapping.Fields, func(f Field) bool { return f.Name == w.Name && m.needs(f) })
		if i >= 0 && m.file.separator != 0 {
			return fmt.Errorf("%s reads %s, and the columns are %s; rename one, or pass --absent %[2]s if these rows have none",
				m.mapping.Fields[i].Rule, Quote(w.Name), sample.names())
		}
	}
	return nil
}

// needs reports whether the rows would give a rule no key, or no value at all, without a field.
func (m *Mapper) needs(f Field) bool {
	isGiven := func(other Field) bool {
		return other.Rule == f.Rule && other.Aggregated && slices.ContainsFunc(m.wanted, func(w wanted) bool { return w.Name == other.Name && w.column != "" })
	}
	return !f.Optional && (!f.Aggregated || !slices.ContainsFunc(m.mapping.Fields, isGiven))
}
