// Package fileimport turns files, as people really save them, into CloudEvents.
//
// It never guesses in silence. A file is read to its end before its first event
// is given out, so evidence in a late row settles the early ones, and a bad or
// doubtful line is an error that names file, line, cause and the flag that
// settles it. The same rows always give the same ids. Memory does not grow with
// the file.
//
// A Loader reads files. A Mapper makes one event of one row, and needs no file.
package fileimport

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// DefaultSource is the source of rows that are given none.
const DefaultSource = "replicator/publish"

const (
	maxRecord  = 4 << 20 // one row or JSON value as written, indentation included
	maxColumns = 16384
	maxDepth   = 128
	maxSpool   = 16 << 30 // of a pipe, kept on disk so that it can be read again
)

// Mapping says how a row becomes an event. Column names match in any letter
// case and spacing.
type Mapping struct {
	Type          string
	Source        string
	Subject       string
	SubjectColumn string
	TimeColumn    string
	IDColumns     []string
	Zone          string   // of times that name none: an IANA name or an offset; UTC if empty
	TimeFormat    string   // see parseTimeFormat; detected if empty
	RepeatedHour  string   // "first" or "second": which is meant when clocks go back
	Decimal       string   // "point" or "comma", for columns that leave it open
	Null          []string // texts that mean a missing value
	Numbers       []string // columns written as JSON numbers
	Text          []string // columns whose cells are never respelled
}

// Options say how files are read. The zero value detects everything.
type Options struct {
	Mapping
	Delimiter  string
	Encoding   string
	HeaderLine int      // the line of the column names
	Columns    []string // the names, for a table without a header
	SkipLines  []int    // lines that are not data
	KeepLines  []int    // lines that are data, though they look like totals or units
	Ragged     bool     // rows may leave out their last cells
	KeepFirst  bool     // of different rows with one id, the first counts
}

// named lists the columns that the mapping needs to find.
func (m Mapping) named() []string {
	var names []string
	for _, name := range []string{m.SubjectColumn, m.TimeColumn} {
		if name != "" {
			names = append(names, name)
		}
	}
	return append(append(append(names, m.IDColumns...), m.Numbers...), m.Text...)
}

func parseDelimiter(s string) (rune, error) {
	names := map[string]rune{"": 0, "tab": '\t', `\t`: '\t', "comma": ',', "semicolon": ';', "pipe": '|', "space": ' ', "none": noDelimiter}
	if r, ok := names[strings.ToLower(s)]; ok {
		return r, nil
	}
	r, size := utf8.DecodeRuneInString(s)
	if size != len(s) || strings.ContainsRune("\"\r\n\ufffd", r) {
		return 0, fmt.Errorf("--delimiter %q: give one character, or tab, comma, semicolon, pipe, space or none", s)
	}
	return r, nil
}

// lineError is a fault at a known line of the file being read.
type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.err) }
func (e *lineError) Unwrap() error { return e.err }

func errorAt(line int, format string, args ...any) error {
	return &lineError{line, fmt.Errorf(format, args...)}
}

func inFile(name string, err error) error {
	if at := (*lineError)(nil); errors.As(err, &at) {
		return fmt.Errorf("%s %w", name, err)
	}
	return fmt.Errorf("%s: %w", name, err)
}

// show quotes a user's text for a message: short, and with no control
// character that a terminal would obey.
func show(s string) string {
	const most = 60
	if utf8.RuneCountInString(s) > most {
		s = string([]rune(s)[:most]) + "…"
	}
	return strconv.Quote(s)
}
