package rows

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// A Draft is a row's event without what depends on its position in the file.
type Draft struct {
	ID      string // from the id columns; empty without them
	Subject string
	Time    time.Time
	// Alias is a second id of the event, if it has one.
	Alias   string
	time    string
	data    []byte
	Content Key // equal for equal rows, however they are spelled
	// Other is the Content that the row has without its time column, or with one if it has none.
	Other Key
}

var idEscaper = strings.NewReplacer("%", "%25", "/", "%2F")

// Draft reads a row in the way that Decide concluded.
func (m *Mapper) Draft(row Row) (Draft, error) {
	roles, err := m.roles(row)
	if err != nil {
		return Draft{}, err
	}
	d := Draft{Subject: m.mapping.Subject, data: []byte{'{'}}
	for _, s := range m.subject {
		d.Subject, err = m.attribute(row, s, false)
		if err != nil {
			return d, err
		}
	}
	for i, s := range m.ids {
		part, err := m.attribute(row, s, true)
		if err != nil {
			return d, err
		}
		if len(m.ids) > 1 {
			part = idEscaper.Replace(part)
		}
		if i > 0 {
			d.ID += "/"
		}
		d.ID += part
	}
	timeValue, dates := "", anyOrder
	for _, s := range m.time {
		text, err := m.attribute(row, s, true)
		if err != nil {
			return d, err
		}
		d.Time, timeValue, err = m.times.read(text)
		if err != nil {
			return d, err
		}
		d.time, dates = d.Time.Format(time.RFC3339Nano), m.times.orderOf(text)
	}
	keys := m.spellings(row)
	values, aliased := make([]string, 0, len(row.Cells)), m.HasAliases()
	otherDates := m.unnamed.orderOf(row)
	var other []string
	for i, c := range row.Cells {
		if i > 0 {
			d.data = append(d.data, ',')
		}
		d.data = append(appendString(d.data, cmp.Or(keys[i], c.Name)), ':')
		var value string
		d.data, value, err = m.appendValue(d.data, c, roles[i])
		if err != nil {
			return d, err
		}
		if c.Text == "" || m.idGiven {
			continue // absent, null and empty are the same to an id
		}
		name := strconv.Itoa(len(c.key)) + ":" + c.key
		if aliased {
			other = append(other, name+canonical(c, value, otherDates))
		}
		if roles[i]&asTime != 0 && timeValue != "" && !parseNumber(c.Text).valid() {
			value = "t" + timeValue
		} else {
			value = canonical(c, value, dates)
		}
		values = append(values, name+value)
	}
	d.data = append(d.data, '}')
	if !m.idGiven {
		d.Content = contentKey(m.mapping.Type, m.mapping.Source, d.Subject, values)
	}
	d.Other = d.Content
	if aliased {
		d.Other = contentKey(m.mapping.Type, m.mapping.Source, d.Subject, other)
	}
	return d, nil
}

// attribute returns the text of the cell that s names.
func (m *Mapper) attribute(row Row, s selector, required bool) (string, error) {
	i, err := row.find(s)
	switch {
	case err != nil:
		return "", err
	case i < 0 && required:
		return "", row.lacks(s)
	case i < 0:
		return "", nil
	}
	c := row.Cells[i]
	switch {
	case c.nested():
		return "", fmt.Errorf("%s %s holds an object or a list; name a column of texts or numbers", s.flag, Quote(c.Name))
	case c.Text != "" && !m.isNull(c):
		return c.Text, nil
	case required:
		return "", fmt.Errorf("%s %s has no value; fill it in, or leave the row out with --skip-lines", s.flag, Quote(c.Name))
	}
	return "", nil
}

// becomesNull reports whether a cell is published as null.
func (m *Mapper) becomesNull(c Cell) bool {
	if m.isNull(c) {
		return true
	}
	if !IsMissing(c.Text) {
		return false
	}
	col := m.columns[c.Name]
	return col != nil && col.numeric
}

// appendValue writes a cell as JSON. It also returns the number that it was
// respelled as, if any.
func (m *Mapper) appendValue(data []byte, c Cell, r role) ([]byte, string, error) {
	col := m.columns[c.Name]
	switch {
	case m.becomesNull(c):
		return append(data, "null"...), "", nil
	case c.jsonNumber() || c.Raw != "" && r&asNumber == 0:
		return append(data, c.Raw...), "", nil
	case col == nil:
		return appendString(data, c.Text), "", nil
	}
	value, err := col.read(c.Text)
	switch {
	case value == "":
		return appendString(data, c.Text), "", err
	case col.forced:
		return append(data, value...), value, nil
	}
	return appendString(data, value), value, nil
}

// Encode writes the event, with no sourcerow if that is 0.
func (m *Mapper) Encode(d Draft, sourceRow int64) []byte {
	out := append(make([]byte, 0, len(d.data)+256), `{"specversion":"1.0"`...)
	for _, a := range [][2]string{{"id", d.ID}, {"source", m.mapping.Source}, {"type", m.mapping.Type}, {"subject", d.Subject}, {"time", d.time}, {"aliasid", d.Alias}} {
		if a[1] != "" {
			out = appendString(append(appendString(append(out, ','), a[0]), ':'), a[1])
		}
	}
	if sourceRow > 0 {
		out = strconv.AppendInt(append(out, `,"sourcerow":`...), sourceRow, 10)
	}
	out = append(out, `,"datacontenttype":"application/json","data":`...)
	return append(append(out, d.data...), '}')
}

// appendString writes a JSON string. Unlike encoding/json it allocates nothing,
// and it escapes every control character, which --dry-run would hand to a terminal.
func appendString(out []byte, s string) []byte {
	out = append(out, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r < ' ' || 0x7f <= r && r <= 0x9f:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}
