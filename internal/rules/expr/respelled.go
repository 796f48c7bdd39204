package expr

import (
	"unicode"
	"unicode/utf8"

	"replicator/internal/event"
)

// Respelled reports whether an event's data has the path if case, spaces, hyphens and underscores
// are ignored. It is for warnings only: what is a capital can change between releases of Go.
func (p *Path) Respelled(e *event.Event) bool {
	return p.root == "data" && followLoosely(e.Data(), p.steps)
}

func followLoosely(raw []byte, steps []step) bool {
	switch {
	case len(raw) == 0 || len(steps) == 0:
		return len(raw) > 0
	case steps[0].index >= 0:
		return raw[0] == '[' && followLoosely(item(raw, steps[0].index), steps[1:])
	case raw[0] != '{':
		return false
	}
	name := []byte(steps[0].name)
	for key, rest := next(raw[1:]); key != nil; key, rest = next(rest) {
		var v []byte
		v, rest = next(rest)
		if sameLetters(unquote(key), name) && followLoosely(v, steps[1:]) {
			return true
		}
	}
	return false
}

func sameLetters(a, b []byte) bool {
	for {
		x, restOfA := nextLetter(a)
		y, restOfB := nextLetter(b)
		if x != y || x < 0 {
			return x == y
		}
		a, b = restOfA, restOfB
	}
}

// nextLetter returns the first character that tells names apart, in lower case, or -1.
func nextLetter(name []byte) (letter rune, rest []byte) {
	for len(name) > 0 {
		c, size := utf8.DecodeRune(name)
		name = name[size:]
		if c > ' ' && c != '_' && c != '-' && c != '\u00a0' && c != '\ufeff' {
			return unicode.ToLower(c), name
		}
	}
	return -1, nil
}
