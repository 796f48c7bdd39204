package fileimport

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"replicator/internal/event"
)

// A draft is a row's event, short of its place in the file.
type draft struct {
	id      string // from the id columns; empty without them
	subject string
	time    string
	data    []byte
	content key // equal for equal rows, however they are spelled
}

var idEscaper = strings.NewReplacer("%", "%25", "/", "%2F")

func (m *Mapper) draft(row Row) (draft, error) {
	roles, err := m.roles(row)
	if err != nil {
		return draft{}, err
	}
	d := draft{subject: m.mapping.Subject, data: []byte{'{'}}
	for _, s := range m.subject {
		d.subject, err = m.attribute(row, s, false)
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
			d.id += "/"
		}
		d.id += part
	}
	timeValue, dates := "", anyOrder
	for _, s := range m.time {
		text, err := m.attribute(row, s, true)
		if err != nil {
			return d, err
		}
		var t time.Time
		t, timeValue, err = m.times.read(text)
		if err != nil {
			return d, err
		}
		d.time, dates = t.Format(time.RFC3339Nano), m.times.orderOf(text)
	}
	values := make([]string, 0, len(row.cells))
	for i, c := range row.cells {
		if i > 0 {
			d.data = append(d.data, ',')
		}
		d.data = append(appendString(d.data, c.name), ':')
		var value string
		d.data, value, err = m.appendValue(d.data, c, roles[i])
		if err != nil {
			return d, err
		}
		if c.text == "" || m.named {
			continue // absent, null and empty are one and the same to an id
		}
		if roles[i]&asTime != 0 && !parseNumber(c.text).valid() {
			value = "t" + timeValue
		} else {
			value = canonical(c, value, dates)
		}
		values = append(values, strconv.Itoa(len(c.key))+":"+c.key+value)
	}
	d.data = append(d.data, '}')
	if !m.named {
		d.content = contentKey(m.mapping.Type, m.mapping.Source, d.subject, values)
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
	c := row.cells[i]
	switch {
	case c.nested():
		return "", fmt.Errorf("%s %s holds an object or a list; name a column of texts or numbers", s.flag, show(c.name))
	case c.text != "" && !m.isNull(c):
		return c.text, nil
	case required:
		return "", fmt.Errorf("%s %s has no value; fill it in, or leave the row out with --skip-lines", s.flag, show(c.name))
	}
	return "", nil
}

// appendValue writes a cell as JSON. It also returns the number that it was
// respelled as, if any.
func (m *Mapper) appendValue(data []byte, c cell, r role) ([]byte, string, error) {
	col := m.columns[c.name]
	switch {
	case m.isNull(c) || col != nil && col.numeric && isMarker(c.text):
		return append(data, "null"...), "", nil
	case c.jsonNumber() || c.raw != "" && r&asNumber == 0:
		return append(data, c.raw...), "", nil
	case col == nil:
		return appendString(data, c.text), "", nil
	}
	value, err := col.read(c.text)
	switch {
	case value == "":
		return appendString(data, c.text), "", err
	case col.forced:
		return append(data, value...), value, nil
	}
	return appendString(data, value), value, nil
}

// encode writes the event, with no sourcerow if that is 0.
func (m *Mapper) encode(d draft, sourceRow int64) []byte {
	out := append(make([]byte, 0, len(d.data)+256), `{"specversion":"1.0"`...)
	for _, a := range [][2]string{{"id", d.id}, {"source", m.mapping.Source}, {"type", m.mapping.Type}, {"subject", d.subject}, {"time", d.time}} {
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

func validate(encoded []byte) error {
	_, err := event.Parse(encoded)
	return err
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
