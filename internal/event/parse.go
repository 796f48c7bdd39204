package event

import (
	"bytes"
	"errors"
	"fmt"
)

// Parse validates one event, which may have white space around it. It does not
// allocate for an event whose attributes are few and need no unescaping.
func Parse(raw []byte) (Event, error) {
	e, rest, err := ParsePrefix(raw)
	if err == nil && skipSpace(rest, 0) < len(rest) {
		return Event{}, errors.New("there is more text after the event; send several events as a JSON array, or one a line as application/x-ndjson")
	}
	return e, err
}

// ParsePrefix validates the event at the start of b, after any white space,
// and returns what follows it. It looks at no more than MaxSize bytes of event.
func ParsePrefix(b []byte) (e Event, rest []byte, err error) {
	b = b[skipSpace(b, 0):]
	p := parser{scanner: scanner{in: b[:min(len(b), MaxSize)]}}
	end := p.object(&e)
	switch {
	case end != failed:
		err = p.checkWhole()
	case p.truncated && len(b) > MaxSize:
		err = ErrTooLarge
	default:
		err = p.err
	}
	if err != nil {
		return Event{}, nil, err
	}
	e.Raw = b[:end:end]
	return e, b[end:], nil
}

// parser applies the rules of CloudEvents while it scans.
type parser struct {
	scanner
	// Each has one bit for each field: named for those seen so far, and set for those that are not null.
	named, set uint16
	extensions nameSet
}

// object scans the event's own object, and notes its fields in e.
func (p *parser) object(e *Event) int {
	in := p.in
	if at(in, 0) != '{' {
		return p.expected(0, "an event, which is a JSON object")
	}
	i := skipSpace(in, 1)
	if at(in, i) == '}' {
		return i + 1
	}
	for {
		var name []byte
		f, size := commonField(in, i)
		if size > 0 {
			name, i = in[i+1:i+size-2], i+size
		} else {
			name, i = p.name(i)
			if i == failed {
				return failed
			}
			f = fieldNamed(name)
		}
		i = skipSpace(in, i)
		p.special = false
		end := p.value(i, 1)
		if end == failed {
			return failed
		}
		p.err = p.checkField(f, name, in[i:end])
		if p.err != nil {
			return failed
		}
		if f < indexedFields {
			e.values[f] = span{uint32(i), uint32(end)}
		}
		i = skipSpace(in, end)
		switch at(in, i) {
		case ',':
			i = skipSpace(in, i+1)
		case '}':
			return i + 1
		default:
			return p.expected(i, "',' or '}'")
		}
	}
}

// name scans a field's name and its colon.
func (p *parser) name(i int) (name []byte, next int) {
	if at(p.in, i) != '"' {
		return nil, p.expected(i, "a name in double quotes")
	}
	p.special = false
	end := p.string(i)
	if end == failed {
		return nil, failed
	}
	name = p.in[i+1 : end-1]
	if p.special {
		name, _ = unescape(name)
	}
	i = skipSpace(p.in, end)
	if at(p.in, i) != ':' {
		return nil, p.expected(i, "':'")
	}
	return name, i + 1
}

func (p *parser) checkField(f field, name, value []byte) error {
	repeated := p.named&(1<<f) != 0
	p.named |= 1 << f
	if f == fieldExtension {
		if !isAttributeName(name) {
			return fmt.Errorf("%.80q is not a valid attribute name; use only a-z and 0-9, and put the payload in \"data\"", name)
		}
		repeated = !p.extensions.add(name)
	}
	if repeated {
		return fmt.Errorf("attribute %.80q appears twice; remove one", name)
	}
	if value[0] == 'n' {
		return nil
	}
	p.set |= 1 << f
	if f == fieldData {
		return nil
	}
	if err := checkValue(f, value, p.special); err != nil {
		return fmt.Errorf("attribute %.80q %w", name, err)
	}
	return nil
}

func (p *parser) checkWhole() error {
	const both = 1<<fieldData | 1<<fieldBase64
	switch {
	case p.set&(1<<fieldSpecVersion) == 0:
		return errors.New(`attribute "specversion" is missing; a CloudEvent needs "specversion": "1.0", "id", "source" and "type"`)
	case p.set&(1<<fieldID) == 0:
		return errors.New(`attribute "id" is missing; give each event its own, such as a UUID`)
	case p.set&(1<<fieldSource) == 0:
		return errors.New(`attribute "source" is missing; name the producer, such as "/shop/checkout"`)
	case p.set&(1<<fieldType) == 0:
		return errors.New(`attribute "type" is missing; say what happened, such as "order.placed"`)
	case p.set&both == both:
		return errors.New(`the event has both "data" and "data_base64"; remove one`)
	}
	return nil
}

// nameSet finds repeated names: without allocating for the usual few, and in
// linear time for an event that has thousands.
type nameSet struct {
	few  [8][]byte
	n    int
	many map[string]struct{}
}

// add reports whether name is new.
func (s *nameSet) add(name []byte) bool {
	for _, have := range s.few[:s.n] {
		if bytes.Equal(have, name) {
			return false
		}
	}
	if s.n < len(s.few) {
		s.few[s.n] = name
		s.n++
		return true
	}
	if s.many == nil {
		s.many = map[string]struct{}{}
	}
	before := len(s.many)
	s.many[string(name)] = struct{}{}
	return len(s.many) > before
}
