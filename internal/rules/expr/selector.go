// Package expr says which events a rule takes, under which key, and with which values. It reads
// the event's JSON in place. Its answers and its reasons depend on
// the event alone: no floats, map order, zone data or clock. Everything in it is
// safe for concurrent use.
package expr

import (
	"bytes"
	"slices"

	"replicator/internal/base/reason"
	"replicator/internal/event"
)

// MaxKeyBytes is the size of the largest key, as encoded.
const MaxKeyBytes = 4096

// Selector is the input of a rule.
type Selector struct {
	Stream string
	// Types is empty if every type will do.
	Types []string
	Key   []*Expression
	// Where is nil if there is no filter.
	Where *Expression
}

// Matches reports whether an event of the Stream passes Types and Where. A reason
// says why the filter has no answer for it.
func (s *Selector) Matches(e *event.Event, origin string, semantics uint64) (bool, *reason.Reason) {
	if len(s.Types) > 0 && !s.takes(e.Type()) {
		return false, nil
	}
	if s.Where == nil {
		return true, nil
	}
	in := OfEvent(e, origin, semantics)
	holds, why := s.Where.Holds(&in, "the filter")
	if why != nil && inFilter[why.Code] != "" {
		why = inFilter[why.Code].With()
	}
	return holds, why
}

// Paths returns what the filter and the key read of an event.
func (s *Selector) Paths() []*Path {
	paths := s.Where.Paths()
	for _, part := range s.Key {
		paths = append(paths, part.Paths()...)
	}
	return paths
}

// NeedsSecond names a setting that needs semantics 2, or returns "".
func (s *Selector) NeedsSecond() string {
	switch {
	case s.Where.HasNewFunctions():
		return "where"
	case slices.ContainsFunc(s.Key, func(part *Expression) bool { return part.path == nil }):
		return "key"
	}
	return ""
}

func (s *Selector) takes(eventType []byte) bool {
	for _, t := range s.Types {
		if t == string(eventType) {
			return true
		}
	}
	return false
}

// AppendKey appends the event's key in the form of JoinKey. A number is written
// without exponent or trailing zeros. A part that is absent, null or empty is the
// empty text, and makes the key incomplete. With a reason, dst comes back as it was.
func (s *Selector) AppendKey(dst []byte, in *Input) (key []byte, complete bool, why *reason.Reason) {
	key, complete = dst, true
	for _, p := range s.Key {
		start := len(key)
		switch v := p.eval(in); v.kind {
		case kindFailed:
			return dst, false, v.reason("the key")
		case kindList, kindObject:
			return dst, false, reason.KeyNotSingle.With("path", p.String())
		case kindNumber:
			n, _ := parseNumber(v.text)
			if !n.within(MaxKeyBytes) {
				return dst, false, reason.KeyTooLong.With()
			}
			key = append(n.append(key), 0)
		default:
			if len(v.text) > MaxKeyBytes {
				return dst, false, reason.KeyTooLong.With()
			}
			key = appendPart(key, v.text)
		}
		if len(key)-len(dst) > MaxKeyBytes {
			return dst, false, reason.KeyTooLong.With()
		}
		complete = complete && len(key) > start+1
	}
	return key, complete, nil
}

// appendPart writes the bytes 0 and 1 as 1 1 and 1 2, which keeps their order.
func appendPart(dst, part []byte) []byte {
	for _, c := range part {
		if c <= 1 {
			dst, c = append(dst, 1), c+1
		}
		dst = append(dst, c)
	}
	return append(dst, 0)
}

// JoinKey encodes a key. Keys sort as their parts do. Each part ends in a zero
// byte, and there are no others, so the key of the first parts is a prefix.
func JoinKey(parts []string) []byte {
	var key []byte
	for _, part := range parts {
		key = appendPart(key, []byte(part))
	}
	return key
}

// SplitKey decodes a key. The result is never nil.
func SplitKey(key []byte) []string {
	parts := make([]string, 0, bytes.Count(key, []byte{0}))
	var part []byte
	for i := 0; i < len(key); i++ {
		switch c := key[i]; {
		case c == 0:
			parts, part = append(parts, string(part)), part[:0]
		case c == 1 && i+1 < len(key):
			i++
			part = append(part, key[i]-1)
		default:
			part = append(part, c)
		}
	}
	return parts
}
