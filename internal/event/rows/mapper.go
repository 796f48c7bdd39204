package rows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrNoType is the error for a row when the mapping has no Type.
var ErrNoType = errors.New("this is a row, not a CloudEvent (it has no specversion); pass --type to say what kind of event each row is")

// A Mapper makes the events of one file. Give every row to Observe, call Decide, and
// then give each row to Draft and Encode. It is not safe for concurrent use.
type Mapper struct {
	mapping Mapping
	times   timeColumn
	unnamed unnamedDates
	file    convention
	// idGiven is set if a row's id never comes from its content, which then needs no hashing.
	idGiven bool

	subject, time, ids, numbers, text []selector
	wanted                            []wanted

	columns map[string]*column // by name; nil until a first row is observed
	ordered []*column
	found   map[selector]bool // the flags' names that some row had
}

// NewMapper checks a mapping. A missing Type is an error only once there is a row.
func NewMapper(m Mapping) (*Mapper, error) {
	m.Source = cmp.Or(m.Source, DefaultSource)
	format, err := parseTimeFormat(m.TimeFormat)
	if err != nil {
		return nil, err
	}
	zone, err := parseZone(m.Zone)
	if err != nil {
		return nil, err
	}
	decimal, ok := map[string]byte{"": 0, "point": '.', ".": '.', "comma": ',', ",": ','}[m.Decimal]
	switch {
	case !ok:
		return nil, fmt.Errorf("--decimal %s: give point or comma", Quote(m.Decimal))
	case !slices.Contains([]string{"", "first", "second"}, m.RepeatedHour):
		return nil, fmt.Errorf("--repeated-hour %s: give first or second", Quote(m.RepeatedHour))
	case m.Subject != "" && m.SubjectColumn != "":
		return nil, errors.New("give --subject or --subject-column, not both")
	case m.TimeColumn == "" && m.TimeFormat != "":
		return nil, errors.New("--time-format needs --time-column")
	}
	return &Mapper{
		mapping: m,
		times:   timeColumn{timeFormat: format, zone: zone, repeatedHour: m.RepeatedHour},
		file:    convention{flag: decimal},
		subject: selectors("--subject-column", m.SubjectColumn),
		time:    selectors("--time-column", m.TimeColumn),
		ids:     selectors("--id-column", m.IDColumns...),
		numbers: selectors("--numbers", m.Numbers...),
		text:    selectors("--text", m.Text...),
		wanted:  wantedOf(m.Fields),
		found:   map[selector]bool{},
	}, nil
}

// A role is the set of flags that name a cell.
type role uint8

const (
	asNumber role = 1 << iota
	asText
	asTime
)

// roles finds the flags' columns in a row. A JSON object may lack any of them.
func (m *Mapper) roles(row Row) ([]role, error) {
	roles := make([]role, len(row.Cells))
	for _, group := range []struct {
		selectors []selector
		role      role
	}{{m.subject, asText}, {m.time, asTime}, {m.ids, asText}, {m.numbers, asNumber}, {m.text, asText}} {
		for _, s := range group.selectors {
			i, err := row.find(s)
			if err != nil {
				return nil, err
			}
			if i >= 0 {
				roles[i] |= group.role
				m.found[s] = true
			}
		}
	}
	return roles, nil
}

// CheckColumns returns an error if the mapping names a column that no observed row had.
// The error lists the columns of the sample.
func (m *Mapper) CheckColumns(sample Row) error {
	for _, s := range slices.Concat(m.subject, m.time, m.ids, m.numbers, m.text) {
		if !m.found[s] {
			return sample.lacks(s)
		}
	}
	return nil
}

func (m *Mapper) isNull(c Cell) bool {
	return c.Raw == "null" || slices.Contains(m.mapping.Null, c.Text)
}

// Observe gathers what a row shows about how its columns write numbers and dates.
func (m *Mapper) Observe(row Row) error {
	if m.mapping.Type == "" {
		return ErrNoType
	}
	roles, err := m.roles(row)
	if err != nil {
		return err
	}
	m.spellings(row) // for what it notes of each field
	if len(m.time)+len(m.ids) == 0 && !m.idGiven {
		m.unnamed.observe(row)
	}
	if m.columns == nil {
		m.columns = map[string]*column{}
	}
	for i, c := range row.Cells {
		if roles[i]&asTime != 0 {
			if err := m.times.observe(c.Text, row.Line); err != nil {
				return err
			}
		}
		// JSON has types of its own, so its texts stay texts unless a flag says otherwise.
		forced := roles[i]&asNumber != 0
		if !forced && (roles[i] != 0 || c.Raw != "") || c.jsonNumber() {
			continue
		}
		col := m.columns[c.Name]
		if col == nil {
			if len(m.ordered) == MaxColumns {
				return fmt.Errorf("more than %d columns", MaxColumns)
			}
			col = &column{name: strings.Clone(c.Name), forced: forced}
			m.columns[col.name] = col
			m.ordered = append(m.ordered, col)
		}
		if !m.isNull(c) {
			if err := col.observe(c.Text, row.Line); err != nil {
				return err
			}
		}
	}
	return nil
}

// Decide concludes how each column writes its numbers, once all rows are observed. The
// table's separator, or 0 for JSON, is a hint at its decimal mark.
func (m *Mapper) Decide(separator rune) error {
	m.file.separator = separator
	for _, c := range m.ordered {
		if c.texts == 0 {
			m.file.point = m.file.point || c.point.seen()
			m.file.comma = m.file.comma || c.comma.seen()
		}
	}
	for _, c := range m.ordered {
		read, _ := m.uses(c)
		if err := c.settle(m.file, read); err != nil {
			return err
		}
	}
	return nil
}

// Doubt returns an error if the decided reading is possible, but too likely wrong for new
// rows. It is apart from Decide because a file that was loaded that way must load again.
func (m *Mapper) Doubt(sample Row) error {
	for _, c := range m.ordered {
		read, summed := m.uses(c)
		if err := c.doubt(m.file, summed); err != nil && (read || c.forced) {
			return err
		}
	}
	return cmp.Or(m.times.doubt(m.mapping.TimeColumn), m.fieldDoubt(sample))
}

// Guesses lists every reading that neither a flag nor the cells themselves prove.
func (m *Mapper) Guesses() (notes []string) {
	for _, c := range m.ordered {
		if note := c.guess(m.file); note != "" {
			notes = append(notes, note)
		}
	}
	return slices.Concat(notes, m.fieldNotes(), m.times.guesses(m.mapping.TimeColumn))
}

// Notes says what a user may not expect of the decided columns.
func (m *Mapper) Notes() (notes []string) {
	for _, c := range m.ordered {
		if note := c.note(); note != "" {
			notes = append(notes, note)
		}
		if c.null.seen() && !c.numeric {
			notes = append(notes, fmt.Sprintf("%s stays text outside columns of numbers; pass --null '%[1]s' if it means a missing value", c.null.text))
		}
	}
	return notes
}
