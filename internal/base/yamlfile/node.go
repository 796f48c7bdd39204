package yamlfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Kind is the shape of a Node.
type Kind int

// The shapes.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

func (k Kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "keys and values"}[k]
}

// Node is a value that knows where it was written.
type Node struct {
	file, path string
	line       int
	kind       Kind
	text       string
	bare       bool // a Scalar without quotes, which may be a number or a boolean
	items      []*Node
	entries    []Entry
}

// Entry is one key of a Map.
type Entry struct {
	Key   string
	Value *Node
}

// Kind returns the node's shape.
func (n *Node) Kind() Kind { return n.kind }

// Errorf returns an error that starts with the node's file, line and keys.
func (n *Node) Errorf(format string, args ...any) error {
	if n.path == "" {
		return errorAt(n.file, n.line, format, args...)
	}
	return errorAt(n.file, n.line, "%.1000s: %w", n.path, fmt.Errorf(format, args...))
}

// Text returns a Scalar as it was written, less quotes and escapes.
func (n *Node) Text() (string, error) {
	if n.kind != Scalar {
		return "", n.Errorf("expected %v, but found %v", Scalar, n.kind)
	}
	return n.text, nil
}

// Items returns the items of a List. Null has none, and any other node is a list of itself.
func (n *Node) Items() []*Node {
	if n.kind == List || n.kind == Null {
		return n.items
	}
	return []*Node{n}
}

// Entries returns the keys of a Map in the order of the file. Null has none.
func (n *Node) Entries() ([]Entry, error) {
	if n.kind != Map && n.kind != Null {
		return nil, n.Errorf("expected %v, but found %v; write each as `key: value`, with a space after the colon", Map, n.kind)
	}
	return n.entries, nil
}

// Fields gives the reader of each key that a Map may have.
type Fields map[string]func(*Node) error

// Decode hands each value of a Map to its reader. It refuses an unknown key,
// naming a known one that is near, and the lack of a required key.
func (n *Node) Decode(fields Fields, required ...string) error {
	entries, err := n.Entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		read, known := fields[entry.Key]
		if !known {
			keys := slices.Sorted(maps.Keys(fields))
			at := Node{file: n.file, path: n.path, line: entry.Value.line}
			return at.Errorf("unknown key %.80q%s (known here: %s)", entry.Key, Suggest("the nearest known key", entry.Key, keys), strings.Join(keys, ", "))
		}
		if err := read(entry.Value); err != nil {
			return err
		}
	}
	for _, key := range required {
		if !slices.ContainsFunc(entries, func(e Entry) bool { return e.Key == key }) {
			return n.Errorf("the key %q is missing; add it", key)
		}
	}
	return nil
}

// Into returns a reader that parses a Scalar and stores the result.
func Into[T any](target *T, parse func(string) (T, error)) func(*Node) error {
	return func(n *Node) error {
		text, err := n.Text()
		if err != nil {
			return err
		}
		*target, err = parse(text)
		if err != nil {
			return n.Errorf("%w", err)
		}
		return nil
	}
}

// ParseBool reads the spellings of true and false in YAML 1.1 and 1.2.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%.64q is neither true nor false", text)
}
