package windowing

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"replicator/internal/base/codec"
)

// Func is an aggregate function. The numbers are stored.
type Func uint8

// The functions.
const (
	Count Func = iota + 1
	Sum
	Min
	Max
	Avg
	Distinct
	Last
)

// maxText bounds the text that Last keeps.
const maxText = 4096

// Value is what one event gives to one aggregate. The zero Value is absent.
type Value struct {
	present bool
	number  decimal
	text    string
}

// Read turns the JSON of a field into a Value for f. A nil or null field is absent.
func (f Func) Read(field []byte) (Value, error) {
	if len(field) == 0 || field[0] == 'n' {
		return Value{}, nil
	}
	if f == Count {
		return Value{present: true}, nil
	}
	v, err := f.read(field)
	if err != nil {
		return Value{}, fmt.Errorf("%s %w", excerpt(field), err)
	}
	v.present = true
	return v, nil
}

func (f Func) read(field []byte) (v Value, err error) {
	text, isNumber := field, field[0] == '-' || field[0]-'0' <= 9
	switch field[0] {
	case '{', '[':
		return v, errors.New("is not a single value")
	case '"':
		text, err = unquote(field)
		if err != nil {
			return v, err
		}
	}
	if f != Distinct && f != Last {
		v.number, err = parseDecimal(bytes.TrimSpace(text))
		return v, err
	}
	// Text stays text, so "007" is not "7". A number is written one way.
	v.text = string(text)
	if isNumber {
		v.number, err = parseDecimal(text)
		v.text = v.number.String()
	}
	if f == Last && len(v.text) > maxText {
		err = fmt.Errorf("is longer than %d bytes", maxText)
	}
	return v, err
}

func unquote(field []byte) ([]byte, error) {
	if len(field) >= 2 && bytes.IndexByte(field, '\\') < 0 {
		return field[1 : len(field)-1], nil
	}
	var text string
	if json.Unmarshal(field, &text) != nil {
		return nil, errors.New("is not JSON text")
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

// Text returns what Distinct tells values apart by, and whether there is a value.
func (v Value) Text() (string, bool) { return v.text, v.present }

// Aggregate is one function over some events. Two merge into the aggregate of
// their events together.
//
// The values of Distinct can be too many to hold, so the caller keeps them, and
// reports how many were new with CountDistinct. Add and Merge leave that count alone.
type Aggregate struct {
	Func   Func
	count  uint64
	number decimal
	text   string
	at     Time
}

// Add takes the value of an event with the given event time. Of two at the same
// time, Last keeps the one that is added later.
func (a *Aggregate) Add(v Value, at Time) {
	if v.present {
		a.Merge(&Aggregate{count: 1, number: v.number, text: v.text, at: at})
	}
}

// Merge takes in the events of b, as if they were added after a's own.
func (a *Aggregate) Merge(b *Aggregate) {
	if b.count == 0 || a.Func == Distinct {
		return
	}
	switch first := a.count == 0; {
	case a.Func == Sum || a.Func == Avg:
		a.number = a.number.add(b.number)
	case a.Func == Min && (first || b.number.compare(a.number) < 0), a.Func == Max && (first || b.number.compare(a.number) > 0):
		a.number = b.number
	case a.Func == Last && (first || !b.at.Before(a.at)):
		a.text, a.at = b.text, b.at
	}
	a.count += b.count
}

// CountDistinct counts one more value of a Distinct.
func (a *Aggregate) CountDistinct() { a.count++ }

// Result returns the value, with no exponent. Only counts and sums have one when
// no event gave them anything.
func (a *Aggregate) Result() (text string, ok bool) {
	switch {
	case a.Func == Count || a.Func == Distinct:
		return strconv.FormatUint(a.count, 10), true
	case a.count == 0 && a.Func != Sum:
		return "", false
	case a.Func == Last:
		return a.text, true
	case a.Func == Avg:
		return a.number.divided(a.count).String(), true
	}
	return a.number.String(), true
}

// Append encodes the aggregate for Decode.
func (a *Aggregate) Append(dst []byte) []byte {
	w := codec.Writer(append(dst, byte(a.Func)))
	w.Uint(a.count)
	switch a.Func {
	case Count, Distinct:
	case Last:
		w.Text(a.text)
		w = a.at.Append(w)
	default:
		a.number.write(&w)
	}
	return w
}

// Decode reads what Append wrote.
func (a *Aggregate) Decode(data []byte) error {
	r := codec.NewReader(data)
	*a = (Aggregate{Func: Func(r.Uint()), count: r.Uint()})
	switch a.Func {
	case Count, Distinct:
	case Last:
		a.text, a.at = r.Text(), DecodeTime(r.Raw(TimeSize))
	case Sum, Min, Max, Avg:
		a.number = readDecimal(r)
	default:
		r.Fail()
	}
	return r.Close()
}
