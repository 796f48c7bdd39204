package event

import (
	"encoding/binary"
	"math/bits"
)

// View returns a view of an event that Parse once accepted. It checks nothing:
// other bytes give a meaningless Event, but never a panic.
func View(raw []byte) Event {
	e := Event{Raw: raw}
	w := walk(raw)
	for w.next() {
		if w.field < indexedFields {
			e.values[w.field] = span{uint32(w.value), uint32(w.end)}
		}
	}
	return e
}

// walker visits the fields of a JSON object that it trusts to be well formed.
type walker struct {
	in []byte
	// name is the current field's, unescaped.
	name  []byte
	field field
	// The field is in[start:end], and its value is in[value:end].
	start, value, end int
}

// walk is called before a loop, not in its header, where Go would copy the walker on every round.
func walk(object []byte) walker { return walker{in: object} }

func (w *walker) next() bool {
	in, i := w.in, w.end
	for i < len(in) && in[i] != '"' {
		i++
	}
	w.start = i
	var size int
	w.field, size = commonField(in, i)
	if size > 0 {
		w.name, i = in[i+1:i+size-2], i+size
	} else {
		end, escaped := skipString(in, i)
		if end >= len(in) {
			return false
		}
		w.name = in[i+1 : end-1]
		if escaped {
			w.name, _ = unescape(w.name)
		}
		w.field, i = fieldNamed(w.name), skipSpace(in, end)+1
	}
	w.value = skipSpace(in, i)
	if w.value >= len(in) {
		return false
	}
	switch last := len(in) - 1; {
	case in[w.value] == '"':
		w.end, _ = skipString(in, w.value)
	case w.field == fieldData && in[w.value] == '{' && w.value < last && in[last-1] == '}' && in[last] == '}':
		// Only data may be an object, so an event that ends in "}}" ends with its data, which needs no scan.
		w.end = last
	default:
		w.end = skipValue(in, w.value)
	}
	return true
}

// skipString returns the offset after the string that opens at i, and whether
// it has escapes.
func skipString(in []byte, i int) (end int, escaped bool) {
	for i++; i < len(in); i++ {
		for ; i+8 <= len(in); i += 8 {
			if stops := quotesAndEscapes(binary.LittleEndian.Uint64(in[i:i+8])) & highBits; stops != 0 {
				i += bits.TrailingZeros64(stops) / 8
				break
			}
		}
		switch at(in, i) {
		case '"':
			return i + 1, escaped
		case '\\':
			i, escaped = i+1, true
		}
	}
	return len(in), escaped
}

// skipValue returns the offset after the value at i, which is not a string.
func skipValue(in []byte, i int) int {
	if in[i] != '{' && in[i] != '[' {
		for i < len(in) && in[i] > ' ' && in[i] != ',' && in[i] != '}' {
			i++
		}
		return i
	}
	for depth := 0; i < len(in); {
		switch in[i] {
		case '"':
			i, _ = skipString(in, i)
			continue
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
		i++
	}
	return len(in)
}
