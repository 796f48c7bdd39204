// Package schema checks event data against JSON Schema. It never reads a file
// or a URL, compares numbers exactly, and bounds the time and memory that any
// schema or any data can cost.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"replicator/internal/base/yamlfile"
	"replicator/internal/rules/expr"
)

// base is the address of a schema with no $id. It has a path so that a
// relative $ref leads elsewhere, and is refused.
const base = "schema:///root"

// Schema is immutable, and safe for concurrent use.
type Schema struct {
	canonical []byte
	root      *jsonschema.Schema
}

// Compile reads a schema that a user wrote, as draft 2020-12 unless it names
// another. An error names the line.
func Compile(n *yamlfile.Node, budget *expr.Budget) (*Schema, error) {
	s, err := vetted(n.Value(), budget)
	if f, ok := errors.AsType[*fault](err); ok {
		return nil, n.At(f.path...).Errorf("%s", f.text)
	}
	if err != nil {
		return nil, n.Errorf("%w", err)
	}
	return s, nil
}

func vetted(doc any, budget *expr.Budget) (*Schema, error) {
	if err := vetDocument(doc, budget); err != nil {
		return nil, err
	}
	// The document is first compiled as written, so that the place of a fault is that in the user's text.
	root, err := compile(doc, maxInstructions, budget)
	if err != nil {
		return nil, explainCompile(doc, err)
	}
	if err := vetReferences(root); err != nil {
		return nil, err
	}
	return Load(encode(normalize(doc)))
}

// Load reads what Canonical wrote, without the checks that Compile adds to the standard's.
func Load(canonical []byte) (*Schema, error) {
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(canonical))
	if err != nil {
		return nil, fmt.Errorf("reading a schema: %w", err)
	}
	root, err := compile(doc, unlimited, nil)
	if err != nil {
		return nil, fmt.Errorf("compiling a schema: %w", err)
	}
	return &Schema{canonical: bytes.Clone(canonical), root: root}, nil
}

func compile(doc any, instructions int, budget *expr.Budget) (*jsonschema.Schema, error) {
	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft2020)
	c.UseLoader(nil)
	engine := &patterns{budget: budget, left: instructions, compiled: map[string]*pattern{}}
	defer func() { engine.compiled = nil }()
	c.UseRegexpEngine(engine.compile)
	if err := c.AddResource(base, doc); err != nil {
		return nil, err
	}
	return c.Compile(base)
}

// Canonical returns the schema as JSON that does not depend on the order of
// keys and sets, nor on the spelling of numbers. The caller must not change it.
func (s *Schema) Canonical() []byte { return s.canonical }

// Check returns an error that names the offending field, as in
// data.items[2].price, unless the JSON in data fits. No data is null.
func (s *Schema) Check(data []byte) error {
	var value any
	if len(data) > 0 {
		var err error
		value, err = jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err != nil {
			return fmt.Errorf("data is not JSON: %w", err)
		}
	}
	if f := vetNumbers(value); f != nil {
		return fmt.Errorf("%s: %s", fieldPath(value, f.path), f.text)
	}
	if steps := allowance(len(data)); !affordable(s.root, value, steps) {
		return fmt.Errorf("data: checking it against the schema would take over %d steps; send less deeply nested data, or simplify the schema", steps)
	}
	err := s.root.Validate(value)
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		f := explain(invalid)
		return fmt.Errorf("%s: %s", fieldPath(value, f.path), f.text)
	}
	return err
}

// encode writes a decoded JSON value, with keys in order.
func encode(value any) []byte {
	var out bytes.Buffer
	e := json.NewEncoder(&out)
	e.SetEscapeHTML(false)
	if err := e.Encode(value); err != nil {
		panic(fmt.Sprintf("schema: a decoded value does not encode: %v", err))
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
