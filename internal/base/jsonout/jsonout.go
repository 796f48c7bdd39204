// Package jsonout writes the JSON that digests cover. Its bytes must never
// change, which encoding/json does not promise from one Go release to the next.
package jsonout

import (
	"strconv"
	"unicode/utf8"
)

// Object is a JSON object that is being written. The zero value is empty.
type Object []byte

func (o Object) field(name string) Object {
	separator := byte(',')
	if len(o) == 0 {
		separator = '{'
	}
	return append(AppendText(append(o, separator), name), ':')
}

// Text adds a string.
func (o Object) Text(name, value string) Object { return AppendText(o.field(name), value) }

// Uint adds a number.
func (o Object) Uint(name string, value uint64) Object {
	return strconv.AppendUint(o.field(name), value, 10)
}

// Raw adds a value that is JSON already.
func (o Object) Raw(name string, value []byte) Object { return append(o.field(name), value...) }

// Texts adds an array of strings.
func (o Object) Texts(name string, values []string) Object {
	return o.Raw(name, Array(values, AppendText))
}

// Close returns the finished object.
func (o Object) Close() []byte {
	if len(o) == 0 {
		return []byte("{}")
	}
	return append(o, '}')
}

// Array returns a JSON array, given how to append each item.
func Array[T any](items []T, appendItem func([]byte, T) []byte) []byte {
	out := []byte{'['}
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendItem(out, item)
	}
	return append(out, ']')
}

// AppendText appends a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendText(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, '"')
}
