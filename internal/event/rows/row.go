package rows

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// A Row is one line of a table, or one plain JSON object.
type Row struct {
	Cells []Cell
	Line  int // in its file, or 0
}

// A Cell is one value of a row. Make it with NewCell.
type Cell struct {
	Name string
	Text string // trimmed; empty for a JSON null
	Raw  string // the JSON value as written; empty in a table
	key  string // NormalizeName(Name)
}

// NewCell returns an empty cell of a column. Copying it for each row saves normalizing the name again.
func NewCell(name string) Cell { return Cell{Name: name, key: NormalizeName(name)} }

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
		return Row{}, fmt.Errorf("%s is not a JSON object; each row or event must be one", Quote(parsed.Raw))
	}
	var row Row
	var err error
	seen := map[string]bool{}
	parsed.ForEach(func(name, value gjson.Result) bool {
		if seen[name.Str] {
			err = fmt.Errorf("the key %s comes twice in one object; remove one", Quote(name.Str))
			return false
		}
		seen[name.Str] = true
		c := NewCell(name.Str)
		c.Text, c.Raw = value.Raw, value.Raw
		if value.Type == gjson.String || value.Type == gjson.Null {
			c.Text = Trim(value.Str)
		}
		row.Cells = append(row.Cells, c)
		return true
	})
	return row, err
}

// IsCloudEvent reports whether a JSON value claims to be a CloudEvent, valid or not.
func IsCloudEvent(value []byte) bool { return gjson.GetBytes(value, "specversion").Exists() }

func (c Cell) nested() bool     { return c.Raw != "" && (c.Raw[0] == '{' || c.Raw[0] == '[') }
func (c Cell) jsonNumber() bool { return c.Raw != "" && (c.Raw[0] == '-' || isDigit(c.Raw[0])) }
