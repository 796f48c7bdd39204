package rules

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"replicator/internal/base/units"
	"replicator/internal/base/yamlfile"
)

// writtenOut is what errors call the canonical form.
const writtenOut = "the result"

// document is the canonical form. Journals hold it for good: add fields, with
// omitempty, and never rename or reorder one.
type document struct {
	Retention    duration                  `json:"retention"`
	DedupWindow  duration                  `json:"dedup_window"`
	Streams      map[string]streamDocument `json:"streams,omitempty"`
	Windows      map[string]windowDocument `json:"windows,omitempty"`
	Joins        map[string]joinDocument   `json:"joins,omitempty"`
	Sagas        map[string]sagaDocument   `json:"sagas,omitempty"`
	SuspendAfter duration                  `json:"suspend_after,omitempty"`
}

type duration time.Duration

func (d duration) String() string { return units.FormatDuration(time.Duration(d)) }

func (d duration) orNever() string {
	if d == 0 {
		return never
	}
	return d.String()
}

func (d duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := units.ParseDuration(string(text))
	*d = duration(parsed)
	return err
}

// Canonical returns the rules as JSON that Parse accepts, with the
// defaults filled in. It is the same for documents that mean the same.
func (r *Rules) Canonical() []byte {
	doc := document{
		duration(r.Retention), duration(r.DedupWindow),
		map[string]streamDocument{}, map[string]windowDocument{}, map[string]joinDocument{}, map[string]sagaDocument{},
		duration(r.SuspendAfter),
	}
	for name, s := range r.Streams {
		doc.Streams[name] = s.document()
	}
	for name, w := range r.Windows {
		doc.Windows[name] = w.document()
	}
	for name, j := range r.Joins {
		doc.Joins[name] = j.document()
	}
	for name, s := range r.Sagas {
		doc.Sagas[name] = documentOfSaga(s)
	}
	return encode(doc)
}

func encode(doc any) []byte {
	var out bytes.Buffer
	e := json.NewEncoder(&out)
	e.SetEscapeHTML(false)
	if err := e.Encode(doc); err != nil {
		panic(fmt.Sprintf("rules: the document does not encode: %v", err))
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// YAML returns the canonical form laid out for a person.
func (r *Rules) YAML() ([]byte, error) {
	root, err := yamlfile.Parse(writtenOut, r.Canonical())
	if err != nil {
		return nil, err
	}
	return yamlfile.Format(root), nil
}
