package fileimport

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"replicator/internal/event/rows"
)

const (
	maxRecord = 4 << 20 // one row or JSON value as written, indentation included
	maxDepth  = 128
	maxSpool  = 16 << 30 // of a pipe, kept on disk so that it can be read again
)

// Options say how files are read. The zero value detects everything.
type Options struct {
	rows.Mapping
	Delimiter  string
	Encoding   string
	HeaderLine int      // the line of the column names
	Columns    []string // the names, for a table without a header
	SkipLines  []int    // lines that are not data
	KeepLines  []int    // lines that are data, though they look like totals or units
	Ragged     bool     // rows may leave out their last cells
	KeepFirst  bool     // of different rows with one id, the first counts
	SetAside   bool     // bad rows are kept for Loader.SaveBadRows, and do not refuse their file
}

// Check returns an error if the options are wrong whatever the file.
func (o Options) Check() error {
	l, err := NewLoader(o)
	if err == nil {
		l.Close()
	}
	return err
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
