package yamlfile

import (
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// builder turns the library's syntax tree into Nodes, with aliases and merges expanded.
type builder struct {
	file    string
	anchors map[string]ast.Node
	// aliases pins each alias to the anchor in force where it was written.
	aliases       map[*ast.AliasNode]ast.Node
	expanding     int
	values, bytes int
}

func (b *builder) build(from ast.Node, path string, line, depth int) (*Node, error) {
	n := &Node{file: b.file, path: path, line: line}
	if depth > maxDepth {
		return nil, errorAt(b.file, line, tooDeep, maxDepth)
	}
	b.values, b.bytes = b.values+1, b.bytes+len(path)
	if b.values > maxValues || b.bytes > maxExpanded {
		return nil, errorAt(b.file, line, "with its aliases written out, the file is over %d values or 8 MiB, counting for each value the keys that lead to it; use fewer aliases, or shorter keys", maxValues)
	}
	switch from := from.(type) {
	case nil, *ast.NullNode:
	case *ast.AnchorNode:
		if b.expanding == 0 {
			b.anchors[from.Name.GetToken().Value] = from.Value
		}
		return b.build(from.Value, path, line, depth+1)
	case *ast.AliasNode:
		name := from.Value.GetToken().Value
		if b.aliases[from] == nil {
			b.aliases[from] = b.anchors[name]
		}
		if b.aliases[from] == nil {
			return nil, n.Errorf("no anchor &%s comes before this alias; if the * is part of the text, put it in quotes", name)
		}
		b.expanding++
		defer func() { b.expanding-- }()
		return b.build(b.aliases[from], path, line, depth+1)
	case *ast.TagNode:
		if !strings.HasPrefix(from.Start.Value, "!!") || from.Start.Value == "!!binary" {
			return nil, n.Errorf("the tag %s is not supported; write the value itself", from.Start.Value)
		}
		tagged, err := b.build(from.Value, path, line, depth+1)
		if err == nil && from.Start.Value == "!!str" {
			tagged.bare = false
		}
		return tagged, err
	case *ast.MappingKeyNode:
		return b.build(from.Value, path, line, depth+1)
	case *ast.MappingNode:
		return n, b.mapping(n, from.Values, depth)
	case *ast.MappingValueNode:
		return n, b.mapping(n, []*ast.MappingValueNode{from}, depth)
	case *ast.SequenceNode:
		n.kind = List
		for i, value := range from.Values {
			item, err := b.build(value, path+"["+strconv.Itoa(i)+"]", value.GetToken().Position.Line, depth+1)
			if err != nil {
				return nil, err
			}
			n.items = append(n.items, item)
		}
	case *ast.LiteralNode:
		n.kind, n.text = Scalar, from.Value.GetToken().Value
	default:
		n.kind, n.text = Scalar, from.GetToken().Value
		n.bare = from.GetToken().Type != token.SingleQuoteType && from.GetToken().Type != token.DoubleQuoteType
	}
	b.bytes += len(n.text)
	return n, nil
}

func (b *builder) mapping(n *Node, pairs []*ast.MappingValueNode, depth int) error {
	n.kind = Map
	lines := map[string]int{}
	var merged []*Node
	for _, pair := range pairs {
		line := pair.Key.GetToken().Position.Line
		if pair.Key.IsMergeKey() {
			source, err := b.build(pair.Value, n.path, line, depth+1)
			if err != nil {
				return err
			}
			merged = append(merged, source.Items()...)
			continue
		}
		key, err := b.build(pair.Key, n.path, line, depth+1)
		if err != nil {
			return err
		}
		if key.kind == Null {
			key.text = pair.Key.GetToken().Value
		} else if key.kind != Scalar {
			return key.Errorf("a key must be plain text")
		}
		if first, repeated := lines[key.text]; repeated {
			return key.Errorf("the key %.80q is already on line %d; keep one of the two", key.text, first)
		}
		lines[key.text] = line
		value, err := b.build(pair.Value, strings.TrimPrefix(n.path+"."+key.text, "."), line, depth+1)
		if err != nil {
			return err
		}
		n.entries = append(n.entries, Entry{key.text, value})
	}
	for _, source := range merged {
		entries, err := source.Entries()
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if _, overridden := lines[entry.Key]; !overridden {
				lines[entry.Key] = entry.Value.line
				n.entries = append(n.entries, entry)
			}
		}
	}
	return nil
}
