package rules

import (
	"strings"

	"replicator/internal/base/yamlfile"
	"replicator/internal/rules/expr"
	"replicator/internal/rules/schema"
)

// schemaReader reads the schemas of one document, inline or from files.
type schemaReader struct {
	readFile func(name string) ([]byte, error)
	budget   *expr.Budget
	// bytes is the size of the schemas so far. It stops a small document that names many large files early.
	bytes int
}

func (r *schemaReader) read(n *yamlfile.Node) (*schema.Schema, error) {
	source := n
	switch n.Kind() {
	case yamlfile.Null, yamlfile.List:
		return nil, n.Errorf("expected a JSON Schema or the name of its file, but found %v", n.Kind())
	case yamlfile.Scalar:
		if _, boolean := n.Value().(bool); !boolean {
			var err error
			source, err = r.open(n)
			if err != nil {
				return nil, err
			}
		}
	}
	s, err := schema.Compile(source, r.budget)
	if err != nil && source != n {
		return nil, n.Errorf("%w", err)
	}
	if err != nil {
		return nil, err
	}
	r.bytes += len(s.Canonical())
	if r.bytes > MaxBytes {
		return nil, n.Errorf("the schemas up to here are over 1 MiB together; shorten them")
	}
	return s, nil
}

func (r *schemaReader) open(n *yamlfile.Node) (*yamlfile.Node, error) {
	name, err := n.Text()
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(strings.TrimSpace(name), "{"):
		return nil, n.Errorf("the schema is written as text; remove the quotes or the | before it")
	case strings.Contains(name, "://"):
		return nil, n.Errorf("%.200q is a URL, and schemas are never fetched; save it to a file and name that", name)
	case r.readFile == nil:
		return nil, n.Errorf("%.200q is a file name, and the server reads no files; use `replicator apply`, which sends the file's content, or write the schema here", name)
	}
	data, err := r.readFile(name)
	if err != nil {
		return nil, n.Errorf("reading the schema: %w", err)
	}
	source, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, n.Errorf("%w", err)
	}
	if source.Kind() == yamlfile.Null {
		return nil, n.Errorf("the file %q is empty; write a JSON Schema in it", name)
	}
	return source, nil
}
