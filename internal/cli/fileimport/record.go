package fileimport

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"replicator/internal/event/rows"
)

// noDelimiter reads a table of one column.
const noDelimiter rune = -1

// A record is the trimmed cells of one line, or of several if a quoted cell spans them.
type record struct {
	cells []string
	line  int
}

// width is the number of cells up to the last that holds something.
func (r record) width() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

func (r record) count(is func(string) bool) int {
	n := 0
	for _, c := range r.cells {
		if is(c) {
			n++
		}
	}
	return n
}

func (r record) filled() int { return r.count(func(c string) bool { return c != "" }) }

// blank reports a line with no data, which includes the fence around a table that was copied from Markdown.
func (r record) blank() bool {
	return r.width() == 0 || len(r.cells) == 1 && strings.HasPrefix(r.cells[0], "```")
}

// A recordReader splits delimited text. encoding/csv will not do: it has no
// limit on a record, knows no CR line ends, and either refuses a quote inside a
// bare cell (12" pipe) or lets an unclosed one swallow the rest of the file.
type recordReader struct {
	text      *text
	delimiter rune
	buffer    []byte
	ends      []int
}

func (r *recordReader) next() (record, error) {
	const (
		start  = iota // nothing but blanks yet
		bare          // in a cell without quotes
		quoted        // between quotes
		quote         // just after a quote that closes the cell, unless another follows
		closed        // after the closing quote
	)
	const quoting = `a cell that starts with a quote must end with one, and double those inside it ("")`
	line := r.text.line
	r.buffer, r.ends = r.buffer[:0], r.ends[:0]
	for state, size := start, 0; ; size++ {
		c, err := r.text.next()
		switch {
		case errors.Is(err, io.EOF) && state == quoted:
			return record{}, rows.ErrorAt(line, "a quote is never closed; %s", quoting)
		case errors.Is(err, io.EOF) && size > 0:
			c = '\n'
		case err != nil:
			return record{}, err
		case size > maxRecord || len(r.ends) >= rows.MaxColumns:
			return record{}, rows.ErrorAt(line, "a row has more than %d MiB or %d cells; look for a quote that is never closed", maxRecord>>20, rows.MaxColumns)
		}
		switch {
		case state == quoted && c == '"':
			state = quote
		case state == quoted || state == quote && c == '"':
			state, r.buffer = quoted, utf8.AppendRune(r.buffer, c)
		case c == '\n':
			return r.finish(line), nil
		case c == r.delimiter:
			state, r.ends = start, append(r.ends, len(r.buffer))
		case state == start && c == '"':
			state = quoted
		case state == bare || state == start && !rows.IsBlank(c):
			state, r.buffer = bare, utf8.AppendRune(r.buffer, c)
		case state == start:
		case rows.IsBlank(c):
			state = closed
		default:
			return record{}, rows.ErrorAt(line, "%q follows a closing quote; %s. Correct it, or pass --delimiter if the separator is wrong, or --skip-lines %d if this is not data", c, quoting, line)
		}
	}
}

func (r *recordReader) finish(line int) record {
	all, from := string(r.buffer), 0
	cells := make([]string, 0, len(r.ends)+1)
	for _, end := range append(r.ends, len(all)) {
		c := rows.Trim(all[from:end])
		// Exports for Excel write ="007" to keep the zeros.
		if len(c) > 2 && strings.HasPrefix(c, `="`) && strings.Index(c[2:], `"`) == len(c)-3 {
			c = c[2 : len(c)-1]
		}
		cells, from = append(cells, c), end
	}
	return record{cells, line}
}
