package expr

import (
	"bytes"
	"time"
)

type kind uint8

const (
	// kindNull is also what is absent.
	kindNull kind = iota
	kindBool
	kindNumber
	kindText
	kindTime
	kindList
	kindObject
	// kindFailed is the result of a failed evaluation. Its text is the code of the reason.
	kindFailed
	// kindAny is a part of an expression whose kind depends on the event.
	kindAny
)

// value is what a path or a part of an expression gives. Its text is unescaped for
// text, RFC 3339 for a time, and otherwise JSON.
type value struct {
	kind kind
	text []byte
}

var (
	yes = value{kindBool, []byte("true")}
	no  = value{kindBool, []byte("false")}
)

func boolean(b bool) value {
	if b {
		return yes
	}
	return no
}

func valueOf(raw []byte) value {
	if len(raw) == 0 {
		return value{}
	}
	switch raw[0] {
	case 'n':
		return value{}
	case 't', 'f':
		return value{kindBool, raw}
	case '"':
		return value{kindText, unquote(raw)}
	case '[':
		return value{kindList, raw}
	case '{':
		return value{kindObject, raw}
	}
	return value{kindNumber, raw}
}

func (v value) isAbsent() bool { return v.kind == kindNull || v.kind == kindText && len(v.text) == 0 }

// A cell of a CSV file is text whatever it holds, so text stands for the boolean,
// the number or the time that it spells.

func (v value) bool() (b, ok bool) {
	if v.kind != kindBool && v.kind != kindText {
		return false, false
	}
	switch string(v.text) {
	case "true", "True", "TRUE":
		return true, true
	case "false", "False", "FALSE":
		return false, true
	}
	return false, false
}

func (v value) number() (number, bool) {
	if v.kind != kindNumber && v.kind != kindText {
		return number{}, false
	}
	return parseNumber(v.text)
}

func (v value) time() (time.Time, bool) {
	if v.kind != kindTime && v.kind != kindText {
		return time.Time{}, false
	}
	t, err := time.ParseInLocation(time.RFC3339Nano, string(v.text), time.UTC)
	return t, err == nil
}

// order compares two values, if they have an order.
func order(a, b value) (int, bool) {
	if a.kind == kindTime || b.kind == kindTime {
		s, okA := a.time()
		t, okB := b.time()
		return s.Compare(t), okA && okB
	}
	if m, ok := a.number(); ok {
		if n, ok := b.number(); ok {
			return m.compare(n), true
		}
	}
	return bytes.Compare(a.text, b.text), a.kind == kindText && b.kind == kindText
}

// equal compares two values. ok is false for two lists or two objects.
func equal(a, b value) (same, ok bool) {
	switch {
	case a.kind == b.kind && (a.kind == kindList || a.kind == kindObject):
		return false, false
	case a.kind == b.kind && (a.kind == kindNull || a.kind == kindText):
		return bytes.Equal(a.text, b.text), true
	case a.kind == kindBool || b.kind == kindBool:
		p, okA := a.bool()
		q, okB := b.bool()
		return okA && okB && p == q, true
	}
	c, ordered := order(a, b)
	return ordered && c == 0, true
}
