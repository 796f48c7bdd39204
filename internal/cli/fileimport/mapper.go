package fileimport

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrNoType is the error for a row when the mapping has no Type.
var ErrNoType = errors.New("this is a row, not a CloudEvent (it has no specversion); pass --type to say what kind of event each row is")

// A Mapper makes events of rows. Left to itself it judges each row alone, and
// refuses one that only other rows could settle. It is not safe for concurrent use.
type Mapper struct {
	mapping Mapping
	times   timeColumn
	file    convention
	// named is set where a row's id never comes from its content, which then needs no hashing.
	named bool

	subject, time, ids, numbers, text []selector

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
		return nil, fmt.Errorf("--decimal %s: give point or comma", show(m.Decimal))
	case !slices.Contains([]string{"", "first", "second"}, m.RepeatedHour):
		return nil, fmt.Errorf("--repeated-hour %s: give first or second", show(m.RepeatedHour))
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
	roles := make([]role, len(row.cells))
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

// unfound reports a flag that names a column which no row had.
func (m *Mapper) unfound(sample Row) error {
	for _, s := range slices.Concat(m.subject, m.time, m.ids, m.numbers, m.text) {
		if !m.found[s] {
			return sample.lacks(s)
		}
	}
	return nil
}

func (m *Mapper) isNull(c cell) bool {
	return c.raw == "null" || slices.Contains(m.mapping.Null, c.text)
}

// observe gathers a row's evidence. Once all rows are observed, settle must be called.
func (m *Mapper) observe(row Row) error {
	if m.mapping.Type == "" {
		return ErrNoType
	}
	roles, err := m.roles(row)
	if err != nil {
		return err
	}
	if m.columns == nil {
		m.columns = map[string]*column{}
	}
	for i, c := range row.cells {
		if roles[i]&asTime != 0 {
			if err := m.times.observe(c.text, row.line); err != nil {
				return err
			}
		}
		// JSON has types of its own, so its texts stay texts unless a flag says otherwise.
		forced := roles[i]&asNumber != 0
		if !forced && (roles[i] != 0 || c.raw != "") || c.jsonNumber() {
			continue
		}
		col := m.columns[c.name]
		if col == nil {
			if len(m.ordered) == maxColumns {
				return fmt.Errorf("more than %d columns", maxColumns)
			}
			col = &column{name: strings.Clone(c.name), forced: forced}
			m.columns[col.name], m.ordered = col, append(m.ordered, col)
		}
		if !m.isNull(c) {
			if err := col.observe(c.text, row.line); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Mapper) settle() error {
	for _, c := range m.ordered {
		if c.texts == 0 {
			m.file.point = m.file.point || c.point.seen()
			m.file.comma = m.file.comma || c.comma.seen()
		}
	}
	for _, c := range m.ordered {
		if err := c.settle(m.file); err != nil {
			return err
		}
	}
	return nil
}

// Event makes the event of a row that stands alone, such as a broker's message.
// Unless the mapping has id columns the event takes the given id, which the
// caller must derive from something that a redelivery keeps.
func (m *Mapper) Event(row Row, id string) ([]byte, error) {
	alone := *m
	alone.named = true
	if err := alone.observe(row); err != nil {
		return nil, err
	}
	if err := alone.settle(); err != nil {
		return nil, err
	}
	d, err := alone.draft(row)
	if err != nil {
		return nil, err
	}
	d.id = cmp.Or(d.id, id)
	encoded := alone.encode(d, 0)
	return encoded, validate(encoded)
}
