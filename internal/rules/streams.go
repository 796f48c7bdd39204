package rules

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"replicator/conflict"
	"replicator/internal/base/yamlfile"
	"replicator/internal/event"
	"replicator/internal/rules/expr"
	"replicator/internal/rules/schema"
)

const maxStreams = 1000

// Stream is the rules of one stream. The zero value is a stream with none.
type Stream struct {
	// Conflicts is nil unless the stream is keyed.
	Conflicts *conflict.Rule
	// Compensate maps the type of a write that lost to the type to emit.
	Compensate map[string]string
	// Schema is nil if any data will do.
	Schema *schema.Schema
	// Freshness is the target for time in queue, or zero.
	Freshness time.Duration
}

func parseStreams(n *yamlfile.Node, into map[string]Stream, opts Options, budget *expr.Budget) error {
	entries, err := n.Entries()
	if err != nil {
		return err
	}
	if len(entries) > maxStreams {
		return n.Errorf("there are %d streams, and at most %d can have rules; a stream needs no entry to exist", len(entries), maxStreams)
	}
	schemas := schemaReader{readFile: opts.ReadFile, budget: budget}
	for _, entry := range entries {
		if err := event.CheckName("stream", entry.Key); err != nil {
			return entry.Value.Errorf("%w", err)
		}
		for _, prefix := range event.ReservedPrefixes {
			if strings.HasPrefix(entry.Key, prefix) {
				return entry.Value.Errorf("streams that start with %q are derived, and take no rules; choose another name", prefix)
			}
		}
		s, err := parseStream(entry.Value, opts.Members, &schemas)
		if err != nil {
			return err
		}
		if s.Conflicts != nil || s.Schema != nil || s.Freshness != 0 {
			into[entry.Key] = s
		}
	}
	return nil
}

func parseStream(n *yamlfile.Node, members []string, schemas *schemaReader) (s Stream, err error) {
	var deleteOn []string
	err = n.Decode(yamlfile.Fields{
		"conflicts": func(n *yamlfile.Node) error { return s.parseConflicts(n, members) },
		"delete_on": intoTypeSet(&deleteOn),
		"freshness": yamlfile.Into(&s.Freshness, atLeast(time.Millisecond)),
		"schema": func(n *yamlfile.Node) (err error) {
			s.Schema, err = schemas.read(n)
			return err
		},
	})
	switch {
	case err != nil:
	case s.Conflicts != nil:
		s.Conflicts.DeleteOn = deleteOn
	case len(deleteOn) > 0:
		err = n.At("delete_on").Errorf("only a keyed stream has keys to delete; add `conflicts: {policy: last-writer-wins}`, or remove delete_on")
	}
	return s, err
}

type streamDocument struct {
	Conflicts *conflictsDocument `json:"conflicts,omitempty"`
	DeleteOn  []string           `json:"delete_on,omitempty"`
	Freshness duration           `json:"freshness,omitempty"`
	Schema    json.RawMessage    `json:"schema,omitempty"`
}

type conflictsDocument struct {
	Policy     conflict.Policy   `json:"policy"`
	Order      []string          `json:"order,omitempty"`
	Terminal   []string          `json:"terminal,omitempty"`
	Compensate map[string]string `json:"compensate,omitempty"`
}

func (s Stream) document() streamDocument {
	doc := streamDocument{Freshness: duration(s.Freshness)}
	if c := s.Conflicts; c != nil {
		doc.Conflicts, doc.DeleteOn = &conflictsDocument{c.Policy, c.Order, c.Terminal, s.Compensate}, c.DeleteOn
	}
	if s.Schema != nil {
		doc.Schema = s.Schema.Canonical()
	}
	return doc
}

func loadStreams(docs map[string]streamDocument) (map[string]Stream, error) {
	streams := make(map[string]Stream, len(docs))
	for _, name := range slices.Sorted(maps.Keys(docs)) {
		doc := docs[name]
		s := Stream{Freshness: time.Duration(doc.Freshness)}
		if c := doc.Conflicts; c != nil {
			if _, err := parsePolicy(string(c.Policy)); err != nil {
				return nil, fmt.Errorf("stream %s: %w", name, err)
			}
			s.Conflicts = &conflict.Rule{Policy: c.Policy, Order: c.Order, Terminal: c.Terminal, DeleteOn: doc.DeleteOn}
			s.Compensate = c.Compensate
		}
		if doc.Schema != nil {
			var err error
			s.Schema, err = schema.Load(doc.Schema)
			if err != nil {
				return nil, fmt.Errorf("stream %s: %w", name, err)
			}
		}
		streams[name] = s
	}
	return streams, nil
}
