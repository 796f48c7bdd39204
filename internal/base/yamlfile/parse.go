// Package yamlfile reads YAML (and so JSON) strictly, as people save it: with
// or without a byte order mark, in UTF-8 or UTF-16, with any line ends. Every
// error names the file and the line. Scalars keep the text that was written,
// so no number passes through a float and a region named "no" stays text.
package yamlfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
)

// MaxBytes is the size of the largest document.
const MaxBytes = 1 << 20

const (
	maxTokens = 50_000
	maxDepth  = 64
	// maxValues and maxExpanded count each alias as a copy of its anchor.
	maxValues   = 100_000
	maxExpanded = 8 * MaxBytes
)

// slashComment finds a JavaScript comment, which YAML would take for part of a key or value.
var slashComment = regexp.MustCompile(`(^|\s)/[/*]`)

// swallowedKey finds the c of `{a: b c: d}`. YAML forbids that, but the library reads "b c: d" as one value.
var swallowedKey = regexp.MustCompile(`^\S+\s+([\w.-]+):\s`)

// proseKeys are those of a JSON Schema whose values are sentences, in which such a colon is meant.
var proseKeys = []string{"title", "description", "$comment"}

// Read parses the file at path.
func Read(path string) (*Node, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse reads one document, which errors call name. An empty one is a Null node.
func Parse(name string, data []byte) (*Node, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than 1 MiB; check that it is the right file", name)
	}
	text, err := decodeText(name, data)
	if err != nil {
		return nil, err
	}
	if json.Valid([]byte(text)) {
		return parseJSON(name, text)
	}
	tokens := lexer.Tokenize(text)
	if err := checkTokens(name, tokens); err != nil {
		return nil, err
	}
	file, err := parseTokens(mergeAtColons(tokens))
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, errorAt(name, syntax.GetToken().Position.Line, "not valid YAML: %s; check the indentation (spaces, not tabs), colons and quotes", syntax.GetMessage())
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not valid YAML: %w", name, err)
	}
	var body ast.Node
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if body != nil {
			return nil, errorAt(name, doc.Body.GetToken().Position.Line, "a second document starts here; remove the --- above it")
		}
		body = doc.Body
	}
	b := builder{file: name, anchors: map[string]ast.Node{}, aliases: map[*ast.AliasNode]ast.Node{}}
	return b.build(body, "", 1, 0)
}

const tooDeep = "values are nested more than %d deep, or an alias contains itself; flatten them"

func errorAt(name string, line int, format string, args ...any) error {
	return fmt.Errorf("%s line %d: %w", name, line, fmt.Errorf(format, args...))
}
