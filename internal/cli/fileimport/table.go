package fileimport

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"replicator/internal/event/rows"
)

// A table gives the data rows of delimited text.
type table struct {
	options  *Options
	layout   layout
	note     func(format string, args ...any)
	doubt    func(error)
	aside    func(badRow) error
	sawLabel bool
	columns  []rows.Cell // names only
	first    record      // the first data row, whose width all must have
	totals   totals
}

func (t *table) each(in *text, visit func(rows.Row) error) error {
	if err := t.nameColumns(); err != nil {
		return err
	}
	header := t.layout.header
	if t.layout.titles > 0 {
		t.note("line %d is the header; what stands above it is left out", header.line)
	}
	if len(t.columns) == 1 && t.options.Delimiter == "" {
		t.note("no separator was found, so there is one column, %s; if there are more, pass --delimiter", rows.Quote(t.columns[0].Name))
	}
	from := header.line
	if from == 0 && len(t.layout.records) > 0 {
		from = t.layout.records[0].line
	}
	reader := recordReader{text: in, delimiter: t.layout.delimiter}
	unwanted := func(line int) bool { return line < from || slices.Contains(t.options.SkipLines, line) }
	// Reading one row ahead shows which is the last, where totals stand.
	ahead, err := nextRecord(&reader, unwanted)
	for err == nil {
		r := ahead
		ahead, err = nextRecord(&reader, unwanted)
		isData, fault := t.isData(r, errors.Is(err, io.EOF))
		if fault == nil && isData {
			fault = t.checkWidth(r)
		}
		if fault == nil && isData {
			t.totals.add(r)
			fault = visit(t.row(r))
		}
		if isRowFault(fault) {
			fault = t.aside(badRow{fault: fault, cells: r.cells})
		}
		if fault != nil {
			return fault
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// nameColumns gives every column a name of its own, so that no cell is lost.
func (t *table) nameColumns() error {
	header := t.layout.header
	taken := map[string]bool{}
	for i, name := range header.cells[:header.width()] {
		if name == "" {
			name = "column" + strconv.Itoa(i+1)
		}
		if taken[name] {
			if slices.ContainsFunc(t.options.NamedColumns(), func(n string) bool { return rows.NormalizeName(n) == rows.NormalizeName(name) }) {
				return rows.ErrorAt(header.line, "two columns are called %s, and a flag names it; rename one", rows.Quote(name))
			}
			repeated := name
			for n := i + 1; taken[name] || slices.Contains(header.cells, name); n++ {
				name = fmt.Sprintf("%s_%d", repeated, n)
			}
			t.note("column %d is also called %s, and becomes %s", i+1, rows.Quote(repeated), rows.Quote(name))
		}
		taken[name] = true
		t.columns = append(t.columns, rows.NewCell(name))
	}
	return nil
}

func (t *table) isData(r record, last bool) (bool, error) {
	header := t.layout.header
	switch {
	case r.line == header.line:
		return false, nil
	case slices.Contains(t.options.KeepLines, r.line):
		return true, nil
	case sameNames(r, header):
		t.note("line %d repeats the header, and is left out", r.line)
		return false, nil
	case r.width() > 1 && slices.Contains(header.cells, r.cells[0]) && r.count(func(c string) bool { return c != "" && slices.Contains(header.cells, c) })*2 > len(t.columns):
		return false, rows.ErrorAt(r.line, "this looks like the header of another table; give each table a file of its own, or pass --keep-lines %d if it is data", r.line)
	}
	switch t.totals.judge(r, last) {
	case surelyTotal:
		t.note("line %d is the total of the rows above it, and is left out", r.line)
		return false, nil
	case perhapsTotal:
		return false, looksLikeTotal(r.line)
	case doubtfulTotal:
		t.doubt(looksLikeTotal(r.line))
	case labelled:
		if !t.sawLabel {
			t.note("line %d is labelled like a total, but is not the sum of the rows above it, and is read as data", r.line)
		}
		t.sawLabel = true
	}
	return true, nil
}

func looksLikeTotal(line int) error {
	return rows.ErrorAt(line, "this looks like a total or a footnote; pass --skip-lines %d to leave it out, or --keep-lines %[1]d if it is data", line)
}

// checkWidth lets all rows end in surplus empty cells, but not just some: a
// stray separator shifts cells in just that way.
func (t *table) checkWidth(r record) error {
	first, want := t.first, len(t.columns)
	if first.cells == nil {
		first = r
	}
	switch {
	case len(r.cells) > want && slices.ContainsFunc(r.cells[want:], func(c string) bool { return !rows.IsMissing(c) && !slices.Contains(t.options.Null, c) }):
		return rowFault{rows.ErrorAt(r.line, "%d cells under %d column names; put quotes around a cell that holds %q, or pass --delimiter or --header-line", len(r.cells), want, t.layout.delimiter)}
	case t.options.Ragged || len(r.cells) >= want && len(r.cells) == len(first.cells):
		t.first = first
		return nil
	case len(r.cells) == want:
		return t.oddWidth(first) // which has been given out, and cannot be set aside
	}
	return rowFault{t.oddWidth(r)}
}

func (t *table) oddWidth(odd record) error {
	return rows.ErrorAt(odd.line, "%d cells under %d column names, so a separator is missing or stray; correct it, pass --skip-lines %d to leave it out, or --ragged if rows differ only in empty cells at their end", len(odd.cells), len(t.columns), odd.line)
}

func (t *table) row(r record) rows.Row {
	row := rows.Row{Cells: make([]rows.Cell, 0, len(t.columns)), Line: r.line}
	for i, c := range t.columns {
		if i < len(r.cells) {
			c.Text = r.cells[i]
		}
		if c.Text != "" || t.layout.header.cells[i] != "" {
			row.Cells = append(row.Cells, c)
		}
	}
	return row
}
