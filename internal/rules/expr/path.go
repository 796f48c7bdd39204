package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"replicator/internal/base/yamlfile"
	"replicator/internal/event"
)

const maxPathBytes = 1024

// Path names an attribute of an event, or a part of its data.
type Path struct {
	root  string
	steps []step
	// quoted is the last originregion as JSON. Events come in runs of one origin.
	quoted atomic.Pointer[[]byte]
}

// step is a field's name, or an item's index if that is not negative.
type step struct {
	name  string
	index int
}

var (
	rootSyntax = regexp.MustCompile(`^[^.\[]*`)
	stepSyntax = regexp.MustCompile(`^(?:\.([\pL\pM\pN_$@-]+)|\[ *(?:(\d{1,9})|("(?:[^"\\]|\\.)*")|'([^'\\]*)') *\])`)
	attribute  = regexp.MustCompile(`^[a-z0-9]+$`)
	plainName  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// ParsePath reads an attribute's name, such as subject, or a path such as
// data.a.b, data["a.b"] or data.items[0].
func ParsePath(text string) (*Path, error) {
	p, err := LoadPath(text)
	if err != nil {
		return nil, err
	}
	if len(p.String()) > maxPathBytes {
		return nil, fmt.Errorf("the path %.40q… is over %d bytes; shorten it", text, maxPathBytes)
	}
	return p, p.check()
}

// LoadPath reads what String wrote, without the checks of ParsePath that may tighten.
func LoadPath(text string) (*Path, error) {
	text = strings.TrimSpace(text)
	p := &Path{root: rootSyntax.FindString(text)}
	for rest := text[len(p.root):]; rest != ""; {
		m := stepSyntax.FindStringSubmatch(rest)
		// data.a-data.b is a subtraction, and would be absent from every event.
		if m == nil || strings.HasSuffix(m[1], "-data") && len(m[0]) < len(rest) {
			return nil, fmt.Errorf(`%.80q is not a path, from %.20q on; write one like data.a.b, data.items[0] or, for any other name, data["unit price"]`, text, rest)
		}
		s := step{name: m[1] + m[4], index: -1}
		var err error
		if m[2] != "" {
			s.index, err = strconv.Atoi(m[2])
		} else if m[3] != "" {
			s.name, err = strconv.Unquote(m[3])
		}
		if err != nil {
			return nil, fmt.Errorf(`%.80q has a wrong escape; write \\ for a backslash`, text)
		}
		p.steps, rest = append(p.steps, s), rest[len(m[0]):]
	}
	return p, nil
}

// check refuses what no event has, or what is far likelier a typo than an extension.
func (p *Path) check() error {
	switch {
	case p.root == "data":
		return nil
	case p.root == "":
		return errors.New("a path starts with an attribute or with data; write one like subject or data.model")
	case len(p.steps) > 0:
		return fmt.Errorf("%.80s has no fields; a path into the event's data starts with `data`, like data.model", p.root)
	case p.root == "stamp" || p.root == "originseq":
		return fmt.Errorf("rules cannot read %s, which is added on delivery; use time or id", p.root)
	}
	for _, known := range []string{"subject", "source", "originregion", "homeregion", "type", "time", "id"} {
		if p.root != known && (strings.EqualFold(p.root, known) || len(known) > 4 && len(p.root) < 20 && yamlfile.Distance(p.root, known) == 1) {
			return fmt.Errorf("unknown attribute %q; the nearest is %q, and a field of the data is data.%s", p.root, known, p.root)
		}
	}
	if !attribute.MatchString(p.root) {
		inData := Path{root: "data", steps: []step{{p.root, -1}}}
		return fmt.Errorf("%.80q cannot be an attribute, whose name has only a-z and 0-9; for a field of the data, write %.100s", p.root, inData.String())
	}
	return nil
}

// Extension reports whether the path names an attribute that is neither
// CloudEvents' nor the replicator's.
func (p *Path) Extension() bool {
	switch p.root {
	case "data", "id", "source", "type", "subject", "time", "specversion", "datacontenttype", "dataschema",
		"originregion", "homeregion", "causationid", "sourcerow":
		return false
	}
	return true
}

// String returns the one spelling of the path.
func (p *Path) String() string {
	text := []byte(p.root)
	for _, s := range p.steps {
		switch {
		case s.index >= 0:
			text = fmt.Appendf(text, "[%d]", s.index)
		case plainName.MatchString(s.name):
			text = fmt.Appendf(text, ".%s", s.name)
		default:
			text = append(appendQuoted(append(text, '['), s.name), ']')
		}
	}
	return string(text)
}

// appendQuoted differs from strconv's in needing no Unicode tables, which change between releases of Go.
func appendQuoted(dst []byte, name string) []byte {
	dst = append(dst, '"')
	for _, c := range name {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', byte(c))
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, string(c)...)
		}
	}
	return append(dst, '"')
}

// Get returns the JSON at the path, which must not be changed, or nil if there is
// none. Of fields with the same name, it takes the last. The origin is the value of originregion.
func (p *Path) Get(e *event.Event, origin string) []byte {
	switch p.root {
	case "data":
		return follow(e.Data(), p.steps)
	case "originregion":
		if q := p.quoted.Load(); q != nil && string((*q)[1:len(*q)-1]) == origin {
			return *q
		}
		q := appendQuoted(nil, origin)
		p.quoted.Store(&q)
		return q
	}
	return e.Attribute(p.root)
}

// value is Get, decoded. The event knows where its usual attributes are.
func (p *Path) value(e *event.Event, origin string) value {
	var text []byte
	switch p.root {
	case "subject":
		text = e.Subject()
	case "type":
		text = e.Type()
	case "source":
		text = e.Source()
	case "id":
		text = e.ID()
	}
	if text != nil {
		return value{kind: kindText, text: text}
	}
	return valueOf(p.Get(e, origin))
}
