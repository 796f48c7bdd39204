package rules

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"replicator/internal/base/codec"
)

// authorPrefix begins the line that names a record's author. A record without one begins with a brace.
const authorPrefix = "@"

// Record returns what the journal holds: Canonical and, if there are calendar
// windows, a newline and each one's zone data, since the regions' own may differ.
func (r *Rules) Record() []byte {
	record := codec.Writer(r.Canonical())
	for i, w := range r.calendars() {
		if i == 0 {
			record = append(record, '\n')
		}
		zone, _ := w.Shape.Zone.AppendBinary(nil) // it never fails
		record.Bytes(zone)
	}
	return record
}

// RecordBy is Record, with the name of the token that made the change, if there was one.
func (r *Rules) RecordBy(author string) []byte {
	if author == "" {
		return r.Record()
	}
	return append([]byte(authorPrefix+author+"\n"), r.Record()...)
}

// AuthorOf returns the author that a record names.
func AuthorOf(record []byte) string {
	author, _ := splitAuthor(record)
	return string(author)
}

// DocumentOf returns the Canonical part of a record.
func DocumentOf(record []byte) []byte {
	_, record = splitAuthor(record)
	document, _, _ := bytes.Cut(record, []byte("\n"))
	return document
}

func splitAuthor(record []byte) (author, rest []byte) {
	line, named := bytes.CutPrefix(record, []byte(authorPrefix))
	if !named {
		return nil, record
	}
	author, rest, _ = bytes.Cut(line, []byte("\n"))
	return author, rest
}

// Load reads what Record wrote, in this release or an earlier one, and never
// consults the machine's zones. It repeats none of Parse's checks, which may
// tighten. It refuses only what it does not understand, since skipping that
// would make regions differ.
func Load(record []byte) (*Rules, error) {
	r, err := load(record)
	if err != nil {
		return nil, fmt.Errorf("this program cannot read the stored rules: %w; run a newer replicator", err)
	}
	return r, nil
}

func load(record []byte) (_ *Rules, err error) {
	_, record = splitAuthor(record)
	canonical, zones, _ := bytes.Cut(record, []byte("\n"))
	var doc document
	d := json.NewDecoder(bytes.NewReader(canonical))
	d.DisallowUnknownFields()
	if err := d.Decode(&doc); err != nil {
		return nil, err
	}
	r := Default()
	r.Retention, r.DedupWindow = time.Duration(doc.Retention), time.Duration(doc.DedupWindow)
	r.SuspendAfter = time.Duration(doc.SuspendAfter)
	r.Streams, err = loadStreams(doc.Streams)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(doc.Windows)) {
		r.Windows[name], err = doc.Windows[name].load()
		if err != nil {
			return nil, fmt.Errorf("window %s: %w", name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(doc.Joins)) {
		r.Joins[name], err = doc.Joins[name].load()
		if err != nil {
			return nil, fmt.Errorf("join %s: %w", name, err)
		}
	}
	for name, s := range doc.Sagas {
		r.Sagas[name] = s.load()
	}
	return r, r.loadZones(zones)
}
