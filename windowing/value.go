package windowing

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"

	"replicator/internal/base/decimal"
)

// MaxDigits bounds a number's digits on each side of the point, once its
// exponent is written out. Sums have no limit.
const MaxDigits = decimal.MaxDigits

// maxText bounds the text that Last keeps.
const maxText = 4096

// Value is what one event gives to one aggregate. The zero Value is absent.
type Value struct {
	present bool
	number  decimal.Number
	text    string
}

// Text returns what Distinct tells values apart by, and whether there is a value.
func (v Value) Text() (string, bool) { return v.text, v.present }

// The faults of a value.
var (
	ErrNotNumber     = decimal.ErrNotNumber
	ErrTooManyDigits = decimal.ErrTooManyDigits
	ErrNotSingle     = errors.New("is not a single value")
	ErrNotText       = errors.New("is not JSON text")
	ErrTextTooLong   = errors.New("is longer than 4096 bytes")
)

// ValueError reports a value that an aggregate cannot take.
type ValueError struct {
	// Excerpt is the start of the value, and Err one of the faults of a value.
	Excerpt string
	Err     error
}

func (e *ValueError) Error() string { return e.Excerpt + " " + e.Err.Error() }

func (e *ValueError) Unwrap() error { return e.Err }

// ParseJSON turns the valid JSON of a field into a Value for f. A nil or null field is absent,
// and so is empty text.
// Where f needs a number, it also takes a string that holds one.
func (f Func) ParseJSON(field []byte) (v Value, err error) {
	if len(field) == 0 || field[0] == 'n' && bytes.HasPrefix(field, []byte("null")) || string(field) == `""` {
		return Value{}, nil
	}
	if f == Count {
		return Value{present: true}, nil
	}
	text := field
	switch field[0] {
	case '{', '[':
		err = ErrNotSingle
	case '"':
		text, err = unquote(field)
	}
	if err == nil {
		v, err = f.parse(text, field[0] == '-' || field[0]-'0' <= 9)
	}
	if err != nil {
		return Value{}, &ValueError{excerpt(field), err}
	}
	return v, nil
}

// parseText is ParseJSON for the content of a string. An empty one is absent.
func (f Func) parseText(text string) (Value, error) {
	if text == "" || f == Count {
		return Value{present: text != ""}, nil
	}
	v, err := f.parse([]byte(text), false)
	if err != nil {
		return Value{}, &ValueError{strconv.Quote(excerpt([]byte(text))), err}
	}
	return v, nil
}

func (f Func) parse(text []byte, isNumber bool) (v Value, err error) {
	v.present = true
	if f != Distinct && f != Last {
		v.number, err = decimal.Parse(bytes.TrimSpace(text))
		return v, err
	}
	// Text stays as it is, so "007" is not "7". A JSON number gets one spelling, so 7.0 is 7.
	v.text = string(text)
	if isNumber {
		v.number, err = decimal.Parse(text)
		v.text = v.number.String()
	}
	if f == Last && len(v.text) > maxText {
		err = ErrTextTooLong
	}
	return v, err
}

func unquote(field []byte) ([]byte, error) {
	if len(field) >= 2 && bytes.IndexByte(field, '\\') < 0 {
		return field[1 : len(field)-1], nil
	}
	var text string
	if json.Unmarshal(field, &text) != nil {
		return nil, ErrNotText
	}
	return []byte(text), nil
}

func excerpt(field []byte) string {
	const most = 40
	if len(field) <= most {
		return string(field)
	}
	return string(bytes.ToValidUTF8(field[:most], nil)) + "…"
}
