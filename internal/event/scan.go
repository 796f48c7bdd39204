package event

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"unicode/utf8"
)

// scanner checks JSON against RFC 8259. Each method takes the offset of a
// token and returns the offset after it, or failed with the reason in err.
type scanner struct {
	in  []byte
	err error
	// truncated is set when the failure may be due to the end of the input.
	truncated bool
	// special is set by a string that is not all printable, unescaped ASCII.
	special bool
}

const failed = -1

func (s *scanner) expected(i int, what string) int {
	if i >= len(s.in) {
		s.truncated = true
		s.err = fmt.Errorf("the JSON ends after %d bytes; expected %s", len(s.in), what)
	} else {
		found := string(s.in[i:min(i+12, len(s.in))])
		s.err = fmt.Errorf("invalid JSON at byte %d of the event: found %q, expected %s", i+1, found, what)
	}
	return failed
}

// at returns the byte at i, or 0, which starts no token, past the end.
func at(b []byte, i int) byte {
	if uint(i) < uint(len(b)) {
		return b[i]
	}
	return 0
}

func skipSpace(b []byte, i int) int {
	for uint(i) < uint(len(b)) && b[i] <= ' ' && (b[i] == ' ' || b[i] == '\n' || b[i] == '\r' || b[i] == '\t') {
		i++
	}
	return i
}

func skipDigits(b []byte, i int) int {
	for isDigit(at(b, i)) {
		i++
	}
	return i
}

// value scans any value inside depth levels of nesting.
func (s *scanner) value(i, depth int) int {
	switch at(s.in, i) {
	case '"':
		return s.string(i)
	case '{':
		return s.container(i, depth+1, '}')
	case '[':
		return s.container(i, depth+1, ']')
	case 't':
		return s.literal(i, "true")
	case 'f':
		return s.literal(i, "false")
	case 'n':
		return s.literal(i, "null")
	}
	return s.number(i)
}

func (s *scanner) container(i, depth int, closer byte) int {
	if depth > MaxDepth {
		s.err = fmt.Errorf("the JSON is nested more than %d levels deep; flatten it", MaxDepth)
		return failed
	}
	in := s.in
	i = skipSpace(in, i+1)
	if at(in, i) == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if at(in, i) != '"' {
				return s.expected(i, "a name in double quotes")
			}
			i = s.string(i)
			if i == failed {
				return failed
			}
			i = skipSpace(in, i)
			if at(in, i) != ':' {
				return s.expected(i, "':'")
			}
			i = skipSpace(in, i+1)
		}
		i = s.value(i, depth)
		if i == failed {
			return failed
		}
		i = skipSpace(in, i)
		switch at(in, i) {
		case ',':
			i = skipSpace(in, i+1)
		case closer:
			return i + 1
		default:
			return s.expected(i, "',' or '"+string(rune(closer))+"'")
		}
	}
}

func (s *scanner) literal(i int, word string) int {
	for n := range len(word) {
		if at(s.in, i+n) != word[n] {
			return s.expected(i+n, "the rest of "+word)
		}
	}
	return i + len(word)
}

func (s *scanner) number(i int) int {
	in, what := s.in, "a value"
	if at(in, i) == '-' {
		i, what = i+1, "a digit"
	}
	switch c := at(in, i); {
	case c == '0':
		i++
	case isDigit(c):
		i = skipDigits(in, i)
	default:
		return s.expected(i, what)
	}
	if at(in, i) == '.' {
		i++
		if !isDigit(at(in, i)) {
			return s.expected(i, "a digit")
		}
		i = skipDigits(in, i)
	}
	if at(in, i)|0x20 == 'e' {
		i++
		if at(in, i) == '+' || at(in, i) == '-' {
			i++
		}
		if !isDigit(at(in, i)) {
			return s.expected(i, "a digit")
		}
		i = skipDigits(in, i)
	}
	return i
}

// A byte times eachByte is a word that holds it eight times.
const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

// quotesAndEscapes sets the high bit of the first '"' or '\' in a word, and of
// no byte before it. Bits other than the high ones mean nothing.
func quotesAndEscapes(w uint64) uint64 {
	quotes, escapes := w^'"'*eachByte, w^'\\'*eachByte
	return (quotes-eachByte)&^quotes | (escapes-eachByte)&^escapes
}

func (s *scanner) string(i int) int {
	in := s.in
	for i++; ; {
		// Most of an event is plain text in strings, so scan it eight bytes at a time.
		for i+8 <= len(in) {
			w := binary.LittleEndian.Uint64(in[i : i+8])
			unprintable := (w - ' '*eachByte) | (w + eachByte) | w
			if stops := (quotesAndEscapes(w) | unprintable) & highBits; stops != 0 {
				i += bits.TrailingZeros64(stops) / 8
				break
			}
			i += 8
		}
		switch c := at(in, i); {
		case c == '"':
			return i + 1
		case c >= ' ' && c < 0x7f && c != '\\':
			i++
		default:
			i = s.specialCharacter(i)
			if i == failed {
				return failed
			}
		}
	}
}

func (s *scanner) specialCharacter(i int) int {
	s.special = true
	switch c := at(s.in, i); {
	case c < ' ':
		return s.expected(i, "a closing quote (line breaks and control characters in a string must be escaped)")
	case c == '\\':
		switch at(s.in, i+1) {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
			return i + 2
		}
		if _, ok := unicodeEscape(s.in[i:]); ok {
			return i + 6
		}
		s.truncated = i+6 > len(s.in)
		return s.expected(i, `an escape such as \\, \n or \u00e9`)
	}
	r, size := utf8.DecodeRune(s.in[i:])
	if r == utf8.RuneError && size == 1 {
		s.truncated = !utf8.FullRune(s.in[i:])
		return s.expected(i, "text in UTF-8")
	}
	return i + size
}
