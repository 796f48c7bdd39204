package fileimport

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"
)

// A Row is one line of a table, or one plain JSON object.
type Row struct {
	cells []cell
	line  int
}

type cell struct {
	name string
	key  string // fold(name)
	text string // trimmed; empty for a JSON null
	raw  string // the JSON value as written; empty in a table
}

// ParseRow reads a JSON object as a row.
func ParseRow(object []byte) (Row, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, object); err != nil {
		return Row{}, fmt.Errorf("not valid JSON: %w", err)
	}
	if !utf8.Valid(object) {
		return Row{}, errors.New("the JSON is not in UTF-8")
	}
	parsed := gjson.Parse(compact.String())
	if !parsed.IsObject() {
		return Row{}, fmt.Errorf("%s is not a JSON object; each row or event must be one", show(parsed.Raw))
	}
	var row Row
	var err error
	seen := map[string]bool{}
	parsed.ForEach(func(name, value gjson.Result) bool {
		if seen[name.Str] {
			err = fmt.Errorf("the key %s comes twice in one object; remove one", show(name.Str))
			return false
		}
		seen[name.Str] = true
		c := cell{name: name.Str, key: fold(name.Str), text: value.Raw, raw: value.Raw}
		if value.Type == gjson.String || value.Type == gjson.Null {
			c.text = trim(value.Str)
		}
		row.cells = append(row.cells, c)
		return true
	})
	return row, err
}

// IsCloudEvent reports whether a JSON value claims to be a CloudEvent, valid or not.
func IsCloudEvent(value []byte) bool { return gjson.GetBytes(value, "specversion").Exists() }

func (c cell) nested() bool     { return c.raw != "" && (c.raw[0] == '{' || c.raw[0] == '[') }
func (c cell) jsonNumber() bool { return c.raw != "" && (c.raw[0] == '-' || isDigit(c.raw[0])) }

// A selector is a column's name as a flag spells it.
type selector struct{ flag, name, key string }

func selectors(flag string, names ...string) []selector {
	var all []selector
	for _, name := range names {
		if name != "" {
			all = append(all, selector{flag, trim(name), fold(name)})
		}
	}
	return all
}

// find returns the index of the cell that s names, or -1. An exact spelling
// wins over loose ones.
func (r Row) find(s selector) (int, error) {
	found, rival := -1, -1
	for i, c := range r.cells {
		if c.name == s.name {
			return i, nil
		}
		if c.key == s.key {
			found, rival = i, found
		}
	}
	if rival >= 0 {
		return -1, fmt.Errorf("%s %s fits both %s and %s; spell it exactly", s.flag, show(s.name), show(r.cells[rival].name), show(r.cells[found].name))
	}
	return found, nil
}

func (r Row) lacks(s selector) error {
	var names []string
	for _, c := range r.cells[:min(len(r.cells), 60)] {
		names = append(names, show(c.name))
	}
	return fmt.Errorf("%s %s: no such column; there are %s", s.flag, show(s.name), strings.Join(names, ", "))
}

// fold makes "Customer ID", "customer_id" and "CustomerID" one name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if isBlank(r) || r == '_' || r == '-' || r == '.' {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(name))
}

// isBlank includes the byte-order marks that joining files leaves in their
// middle, the NULs that pad fixed-width exports, and the end mark of DOS.
func isBlank(r rune) bool {
	return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' || r == 0 || r == 0x1a
}

func trim(s string) string { return strings.TrimFunc(s, isBlank) }

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// isMarker reports the usual ways to write that a number is missing. Among
// texts they are left alone: NA is also Namibia.
func isMarker(s string) bool {
	if len(s) > 4 {
		return false
	}
	switch strings.ToLower(s) {
	case "", "na", "n/a", "#n/a", "null", "none", "nan", `\n`, "-":
		return true
	}
	return false
}
