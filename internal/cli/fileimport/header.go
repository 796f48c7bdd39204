package fileimport

import (
	"errors"
	"slices"
	"strings"

	"replicator/internal/event/rows"
)

func (l *layout) findHeader(o *Options) error {
	switch {
	case len(o.Columns) > 0:
		l.header = record{cells: o.Columns}
		return nil
	case len(l.records) == 0:
		return errors.New("no header in the first MiB; pass --header-line, or the names as --columns")
	case o.HeaderLine > 0:
		l.header = l.records[0]
		if l.header.line != o.HeaderLine {
			return rows.ErrorAt(o.HeaderLine, "--header-line names an empty line")
		}
		return nil
	}
	used := l.usedWidth()
	wide := func(r record) bool { return r.filled()*2 > used || r.width() >= used && r.filled() > 1 }
	at := -1
	if named := o.NamedColumns(); len(named) > 0 {
		at = slices.IndexFunc(l.records, func(r record) bool { return wide(r) && hasAll(r, named) })
	}
	if at < 0 {
		var err error
		at, err = l.pastDetails(max(0, slices.IndexFunc(l.records, wide)), used)
		if err != nil {
			return err
		}
		if err := l.checkTitles(at); err != nil {
			return err
		}
		if r := l.records[at]; !isNames(r) {
			return rows.ErrorAt(r.line, "the table starts with values, not column names; pass the names as --columns, or --header-line if the file has them")
		}
	}
	l.header, l.titles = l.records[at], at
	return nil
}

// usedWidth is the table's width without the columns that only pad it.
func (l *layout) usedWidth() (used int) {
	for _, r := range l.records {
		if n := len(r.cells); n == l.width {
			for n > 1 && rows.IsMissing(r.cells[n-1]) {
				n--
			}
			used = max(used, n)
		}
	}
	return used
}

const twoHeaders = "the header could be this line or line %d; pass --header-line"

// pastDetails looks for the header below pairs such as "Exported by,Sales",
// which are wide enough to pass for the header of a narrow table.
func (l *layout) pastDetails(at, used int) (int, error) {
	for i := at + 1; i < min(len(l.records)-1, at+20) && l.records[i-1].width() <= 2; i++ {
		above, r := l.records[i-1], l.records[i]
		if r.width() < used || !isNames(r) || l.records[i+1].count(isValue) == 0 || sameNames(r, l.records[at]) {
			continue
		}
		if l.records[at].width() < used {
			return i, nil
		}
		apart := r.line > above.line+1 || i > at+1 && above.count(rows.IsNumber) == 0
		if apart && r.count(rows.IsMissing) == len(r.cells)-r.filled() && r.filled() > 1 {
			return at, rows.ErrorAt(r.line, twoHeaders, l.records[at].line)
		}
		break
	}
	return at, nil
}

// checkTitles refuses a title that has as many cells as most rows. It may be the real
// header, and the supposed header just a row with a remark beside it.
func (l *layout) checkTitles(at int) error {
	below := l.records[at+1:]
	for _, title := range l.records[:at] {
		fuller := 0
		for _, r := range below {
			if r.filled() > title.filled() {
				fuller++
			}
		}
		if title.filled() > 1 && fuller*2 <= len(below) {
			return rows.ErrorAt(title.line, twoHeaders, l.records[at].line)
		}
	}
	return nil
}

// checkFirstRow refuses a row of nothing but words above columns of numbers or dates.
func (l *layout) checkFirstRow(o *Options) error {
	below := slices.DeleteFunc(slices.Clone(l.records), func(r record) bool { return r.line <= l.header.line || sameNames(r, l.header) })
	if len(below) < 2 || below[0].count(isValue) > 0 || slices.Contains(o.KeepLines, below[0].line) {
		return nil
	}
	for i, c := range below[0].cells {
		values, words := 0, 0
		for _, r := range below[1:] {
			if i < len(r.cells) && isValue(r.cells[i]) {
				values++
			} else if i < len(r.cells) && !rows.IsMissing(r.cells[i]) {
				words++
			}
		}
		if values > 0 && words == 0 && !rows.IsMissing(c) && !slices.Contains(o.Null, c) {
			return rows.ErrorAt(below[0].line, "%s stands above numbers or dates, so this looks like a row of units or a second header; pass --skip-lines %d to leave it out, --header-line %[2]d if it holds the names, or --keep-lines %[2]d if it is data", rows.Quote(c), below[0].line)
		}
	}
	return nil
}

func isValue(c string) bool { return rows.IsDate(c) || rows.IsNumber(c) }

// isNames reports whether a record could be a header. A run of years can, as in "country,2023,2024".
func isNames(r record) bool {
	years := r.count(func(c string) bool {
		return len(c) == 4 && (strings.HasPrefix(c, "19") || strings.HasPrefix(c, "20")) && strings.Trim(c, "0123456789") == ""
	})
	values := r.count(isValue)
	return values == 0 || values == years && years > 1
}

func hasAll(r record, names []string) bool {
	for _, name := range names {
		key := rows.NormalizeName(name)
		if !slices.ContainsFunc(r.cells, func(c string) bool { return rows.NormalizeName(c) == key }) {
			return false
		}
	}
	return true
}

func sameNames(a, b record) bool {
	return slices.EqualFunc(a.cells[:a.width()], b.cells[:b.width()], strings.EqualFold)
}
