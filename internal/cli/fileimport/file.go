package fileimport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"

	"replicator/internal/event/rows"
)

// A file is one input, with what its first reading showed.
type file struct {
	name      string
	options   *Options
	delimiter rune
	content   io.ReaderAt
	size      int64
	pipe      *pipe     // in place of content, for CloudEvents that are published as they arrive
	piped     io.Reader // the pipe's bytes from their start

	encoding encoding.Encoding // nil for UTF-8 by default
	layout   *layout           // nil for JSON
	mapper   *rows.Mapper
	rows     int64
	events   int64   // that are CloudEvents already
	aside    int64   // rows that are set aside
	faults   []error // of the first of those
	notes    []string
	guesses  []string // notes that are never left out
	doubt    error
	ends     [2]string // the ids of its first and last row
}

const maxNotes = 20

func (f *file) note(format string, args ...any) {
	note := f.name + ": " + fmt.Sprintf(format, args...)
	if len(f.notes) == maxNotes {
		note = f.name + ": further notes are left out"
	}
	if len(f.notes) <= maxNotes && !slices.Contains(f.notes, note) {
		f.notes = append(f.notes, note)
	}
}

// survey reads the whole file to learn how it is written.
func (f *file) survey(ctx context.Context, progress func(int64)) error {
	err := f.surveyText(ctx, progress)
	if !errors.Is(err, errEncoding) || f.encoding != nil {
		return err
	}
	in, readErr := f.unpack(ctx, progress)
	if readErr != nil {
		return readErr
	}
	if western, readErr := looksWestern(in); !western {
		return errors.Join(err, readErr)
	}
	f.encoding = charmap.Windows1252
	f.notes = nil
	f.note("not UTF-8, so read as Windows-1252; if letters come out wrong, pass --encoding")
	return f.surveyText(ctx, progress)
}

func (f *file) surveyText(ctx context.Context, progress func(int64)) (err error) {
	f.rows, f.events, f.aside, f.doubt = 0, 0, 0, nil
	f.mapper, err = rows.NewMapper(f.options.Mapping)
	if err != nil {
		return err
	}
	in, err := f.open(ctx, progress)
	if err != nil {
		return err
	}
	sample, err := in.in.Peek(sampleSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if errors.Is(err, io.EOF) && len(bytes.TrimFunc(sample, rows.IsBlank)) == 0 {
		f.note("it is empty")
		return nil
	}
	if f.delimiter != 0 || !jsonStart.Match(sample) {
		found, err := findLayout(sample, f.options, f.delimiter)
		if err != nil {
			return err
		}
		f.layout = &found
	}
	var first rows.Row
	err = f.each(in, func(event []byte) error {
		f.events++
		return f.mixed(ofRow(validate(event)))
	}, func(row rows.Row) error {
		f.rows++
		if f.rows == 1 {
			first = row
		}
		return f.mixed(f.mapper.Observe(row))
	}, func(badRow) error {
		f.aside++
		return nil
	})
	if err != nil {
		return err
	}
	return f.conclude(first)
}

// mixed returns an error if the file has both rows and CloudEvents, and otherwise err.
func (f *file) mixed(err error) error {
	if f.rows > 0 && f.events > 0 {
		return errors.New("some objects have a specversion and some have none; a file holds either CloudEvents or plain rows")
	}
	return err
}

func (f *file) conclude(first rows.Row) error {
	switch {
	case f.events > 0:
		m := f.options.Mapping
		if m.Type != "" || m.Subject != "" || m.Source != "" && m.Source != rows.DefaultSource || len(m.NamedColumns()) > 0 {
			f.note("CloudEvents are published as they are; the flags for rows do not apply")
		}
		return nil
	case f.rows == 0 && f.aside > 0:
		return nil
	case f.rows == 0:
		f.note("it has no rows")
		return nil
	}
	if i := slices.IndexFunc(first.Cells, func(c rows.Cell) bool { return strings.HasPrefix(c.Raw, "[{") }); f.rows == 1 && i >= 0 {
		if len(first.Cells) == 1 && !slices.Contains(f.options.KeepLines, first.Line) {
			return rows.ErrorAt(first.Line, "the file is one object around the list %s; publish the list alone, or pass --keep-lines %d if the whole is one event", rows.Quote(first.Cells[i].Name), first.Line)
		}
		f.note("its one object is one event; if the rows are in %s, publish that list alone", rows.Quote(first.Cells[i].Name))
	}
	if err := f.mapper.CheckColumns(first); err != nil {
		if f.layout != nil && f.layout.header.line > 0 {
			return &rows.LineError{Line: f.layout.header.line, Err: err}
		}
		return &rows.LineError{Line: first.Line, Err: err}
	}
	var separator rune
	if f.layout != nil {
		separator = f.layout.delimiter
	}
	if err := f.mapper.Decide(separator); err != nil {
		return err
	}
	for _, note := range f.mapper.Notes() {
		f.note("%s", note)
	}
	f.guesses = f.mapper.Guesses()
	f.raiseDoubt(f.mapper.Doubt(first))
	return nil
}

func (f *file) raiseDoubt(err error) { f.doubt = cmp.Or(f.doubt, err) }

// each gives the file's CloudEvents or rows, and puts the line on their errors. If the
// options let it, a row that has a fault of its own goes to aside.
func (f *file) each(in *text, event func([]byte) error, row func(rows.Row) error, aside func(badRow) error) error {
	if !f.options.SetAside {
		aside = func(bad badRow) error { return bad.fault }
	}
	at := func(line int, err error) error {
		if err != nil {
			return &rows.LineError{Line: line, Err: err}
		}
		return nil
	}
	if f.layout != nil {
		t := table{options: f.options, layout: *f.layout, note: f.note, doubt: f.raiseDoubt, aside: aside}
		return t.each(in, func(r rows.Row) error { return at(r.Line, row(r)) })
	}
	visit := func(object []byte, line int) error {
		if rows.IsCloudEvent(object) {
			return event(object)
		}
		r, err := rows.ParseRow(object)
		if err != nil {
			return ofRow(err)
		}
		r.Line = line
		return row(r)
	}
	return eachObject(in, func(object []byte, line int) error {
		if slices.Contains(f.options.SkipLines, line) {
			return nil
		}
		err := at(line, visit(object, line))
		if isRowFault(err) {
			return aside(badRow{fault: err, object: object})
		}
		return err
	})
}
