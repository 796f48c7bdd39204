package event

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

// text returns what a JSON string says, or nil for any other value.
func text(value []byte) []byte {
	if len(value) < 2 || value[0] != '"' {
		return nil
	}
	s := value[1 : len(value)-1 : len(value)-1]
	if bytes.IndexByte(s, '\\') >= 0 {
		s, _ = unescape(s)
	}
	return s
}

// unescape decodes the inside of a JSON string into new memory. It takes any
// bytes. Half a surrogate pair becomes U+FFFD, and makes exact false.
func unescape(s []byte) (out []byte, exact bool) {
	out, exact = make([]byte, 0, len(s)), true
	for len(s) > 0 {
		if s[0] != '\\' || len(s) == 1 {
			out, s = append(out, s[0]), s[1:]
			continue
		}
		r, ok := unicodeEscape(s)
		if !ok {
			out, s = append(out, unescapeLetter(s[1])), s[2:]
			continue
		}
		s = s[6:]
		if utf16.IsSurrogate(r) {
			low, _ := unicodeEscape(s)
			r = utf16.DecodeRune(r, low)
			if r == utf8.RuneError {
				exact = false
			} else {
				s = s[6:]
			}
		}
		out = utf8.AppendRune(out, r)
	}
	return out, exact
}

func unescapeLetter(c byte) byte {
	switch c {
	case 'b':
		return '\b'
	case 'f':
		return '\f'
	case 'n':
		return '\n'
	case 'r':
		return '\r'
	case 't':
		return '\t'
	}
	return c
}

// unicodeEscape reads the \uXXXX at the start of s.
func unicodeEscape(s []byte) (r rune, ok bool) {
	if len(s) < 6 || s[0] != '\\' || s[1] != 'u' {
		return 0, false
	}
	for _, c := range s[2:6] {
		switch {
		case isDigit(c):
			r = r<<4 | rune(c-'0')
		case (c|0x20)-'a' < 6:
			r = r<<4 | rune((c|0x20)-'a'+10)
		default:
			return 0, false
		}
	}
	return r, true
}
