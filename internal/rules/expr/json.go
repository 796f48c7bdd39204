package expr

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math/bits"
)

// follow returns the JSON that the steps lead to, or nil.
func follow(raw []byte, steps []step) []byte {
	for _, s := range steps {
		switch {
		case len(raw) == 0:
			return nil
		case raw[0] == '{' && s.index < 0:
			raw = field(raw, s.name)
		case raw[0] == '[' && s.index >= 0:
			raw = item(raw, s.index)
		default:
			return nil
		}
	}
	return raw
}

// field returns the value of an object's field. Of a repeated name it takes the last, as the check of a schema does.
func field(object []byte, name string) (found []byte) {
	for key, rest := next(object[1:]); key != nil; key, rest = next(rest) {
		var v []byte
		v, rest = next(rest)
		// Quotes and escapes only make a name longer, so a shorter key is not unquoted.
		if len(key) >= len(name)+2 && string(unquote(key)) == name {
			found = v
		}
	}
	return found
}

func item(list []byte, index int) []byte {
	v, rest := next(list[1:])
	for ; v != nil && index > 0; index-- {
		v, rest = next(rest)
	}
	return v
}

// next splits off a name or a value from inside an object or a list, and returns nil at
// its end. JSON that is not valid gives nonsense, but no panic.
func next(b []byte) (token, rest []byte) {
	i := 0
	for i < len(b) && (b[i] <= ' ' || b[i] == ',' || b[i] == ':') {
		i++
	}
	if i == len(b) || b[i] == '}' || b[i] == ']' {
		return nil, nil
	}
	start := i
	switch b[i] {
	case '"':
		i = endOfText(b, i)
	case '{', '[':
		i = endOfNest(b, i)
	default:
		for i < len(b) && b[i] > ' ' && b[i] != ',' && b[i] != '}' && b[i] != ']' {
			i++
		}
	}
	return b[start:i:i], b[i:]
}

func endOfText(b []byte, i int) int {
	for i++; i < len(b); i++ {
		for ; i+8 < len(b); i += 8 {
			if n := plainBytes(binary.LittleEndian.Uint64(b[i : i+8])); n < 8 {
				i += n
				break
			}
		}
		switch b[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(b)
}

// plainBytes counts the bytes of a word before its first quote or backslash.
func plainBytes(word uint64) int {
	const each = 0x0101010101010101
	quotes, escapes := word^'"'*each, word^'\\'*each
	return bits.TrailingZeros64(((quotes-each)&^quotes|(escapes-each)&^escapes)&(0x80*each)) / 8
}

func endOfNest(b []byte, i int) int {
	for depth := 0; i < len(b); i++ {
		switch b[i] {
		case '"':
			i = endOfText(b, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(b)
}

func unquote(quoted []byte) []byte {
	if len(quoted) >= 2 && bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	if json.Unmarshal(quoted, &text) != nil {
		return nil
	}
	return []byte(text)
}
