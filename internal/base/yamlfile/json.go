package yamlfile

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// jsonReader builds Nodes from valid JSON. Going by JSON's own grammar keeps
// every escape and layout that a program may write, where YAML's differs.
type jsonReader struct {
	file, text    string
	tokens        *json.Decoder
	offset, line  int
	values, bytes int
}

func parseJSON(name, text string) (*Node, error) {
	r := jsonReader{file: name, text: text, tokens: json.NewDecoder(strings.NewReader(text)), line: 1}
	r.tokens.UseNumber()
	return r.value("", 0)
}

func (r *jsonReader) next() (json.Token, error) {
	t, err := r.tokens.Token()
	if err != nil {
		return nil, errorAt(r.file, r.line, "not valid JSON: %w", err)
	}
	end := int(r.tokens.InputOffset())
	r.line, r.offset = r.line+strings.Count(r.text[r.offset:end], "\n"), end
	return t, nil
}

func (r *jsonReader) value(path string, depth int) (*Node, error) {
	t, err := r.next()
	if err != nil {
		return nil, err
	}
	if depth > maxDepth {
		return nil, errorAt(r.file, r.line, tooDeep, maxDepth)
	}
	r.values, r.bytes = r.values+1, r.bytes+len(path)
	if r.values > maxValues || r.bytes > maxExpanded {
		return nil, errorAt(r.file, r.line, "the file has over %d values, or over 8 MiB of keys that lead to them; shorten it", maxValues)
	}
	n := &Node{file: r.file, path: path, line: r.line}
	switch t := t.(type) {
	case nil:
	case string:
		n.kind, n.text = Scalar, t
	case json.Delim:
		if t == '{' {
			err = r.object(n, depth)
		} else {
			err = r.list(n, depth)
		}
		if err == nil {
			_, err = r.next()
		}
	default:
		n.kind, n.text, n.bare = Scalar, fmt.Sprint(t), true
	}
	return n, err
}

func (r *jsonReader) list(n *Node, depth int) error {
	for n.kind = List; r.tokens.More(); {
		item, err := r.value(n.path+"["+strconv.Itoa(len(n.items))+"]", depth+1)
		if err != nil {
			return err
		}
		n.items = append(n.items, item)
	}
	return nil
}

func (r *jsonReader) object(n *Node, depth int) error {
	lines := map[string]int{}
	for n.kind = Map; r.tokens.More(); {
		t, err := r.next()
		if err != nil {
			return err
		}
		key, _ := t.(string)
		if first, repeated := lines[key]; repeated {
			at := Node{file: r.file, path: n.path, line: r.line}
			return at.Errorf("the key %.80q is already on line %d; keep one of the two", key, first)
		}
		lines[key] = r.line
		value, err := r.value(strings.TrimPrefix(n.path+"."+key, "."), depth+1)
		if err != nil {
			return err
		}
		value.line = lines[key]
		n.entries = append(n.entries, Entry{key, value})
	}
	return nil
}
