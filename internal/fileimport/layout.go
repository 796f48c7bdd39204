package fileimport

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// A layout is where a table stands in its file.
type layout struct {
	delimiter rune
	header    record   // on line 0 if the names come from --columns
	titles    int      // rows above the header
	records   []record // the file's first rows, blank ones left out
	fitting   int      // how many of them are as wide as most
	width     int      // that width
}

const sampleRows = 200

var sepLine = regexp.MustCompile(`^(?i)"?sep=([^"\r\n])"?[,;\t ]*(?:[\r\n]|$)`)

// findLayout tries each usual separator on the start of a file, and takes the
// one that gives the most regular table.
func findLayout(sample []byte, o *Options, given rune) (layout, error) {
	if len(sample) == sampleSize {
		sample = sample[:bytes.LastIndexAny(sample, "\r\n")+1]
	}
	skip := o.SkipLines
	if m := sepLine.FindSubmatch(sample); m != nil {
		given, skip = cmp.Or(given, []rune(string(m[1]))[0]), append([]int{1}, skip...)
	}
	candidates := []rune{'\t', ';', ',', '|'}
	if given != 0 {
		candidates = []rune{given}
	}
	var best layout
	var bestScore []int
	var bestErr error
	var rival rune
	for _, delimiter := range candidates {
		l := layout{delimiter: delimiter}
		readErr := l.sample(sample, skip, o.HeaderLine)
		if errors.Is(readErr, errEncoding) {
			return l, readErr
		}
		err := l.findHeader(o)
		if len(l.records) == 0 && readErr != nil {
			err = readErr
		}
		switch score := l.score(o, err); slices.Compare(score, bestScore) {
		case 1:
			best, bestScore, bestErr, rival = l, score, err, 0
		case 0:
			rival = delimiter
		}
	}
	switch {
	case bestErr != nil:
		return best, bestErr
	case rival != 0 && best.width > 1 && best.delimiter != '\t':
		return best, errorAt(best.records[0].line, "the separator could be %q or %q; pass --delimiter", best.delimiter, rival)
	case given == 0 && len(best.header.cells) == 1 && best.titles == 0:
		best.delimiter = noDelimiter
	}
	return best, best.checkFirstRow(o)
}

// sample reads the first rows. A fault ends them early, and is reported when the file is read.
func (l *layout) sample(sample []byte, skip []int, from int) error {
	reader := recordReader{text: &text{in: bufio.NewReader(bytes.NewReader(sample)), line: 1}, delimiter: l.delimiter}
	widths := map[int]int{}
	for len(l.records) < sampleRows {
		r, err := nextRecord(&reader, func(line int) bool { return line < from || slices.Contains(skip, line) })
		if err == io.EOF {
			break
		}
		if err != nil {
			return err
		}
		l.records = append(l.records, r)
		n := len(r.cells)
		// Any number of titles or notes, one cell each, do not outweigh a table.
		if widths[n]++; n > 1 && (widths[n] > l.fitting || l.width == 1) || l.width <= 1 && n == 1 {
			l.width, l.fitting = n, widths[n]
		}
	}
	return nil
}

func (l *layout) score(o *Options, err error) []int {
	rank := func(b bool) int {
		if b {
			return 1
		}
		return 0
	}
	if len(l.records) == 0 {
		return []int{0}
	}
	table := l.width > 1 && (l.fitting*2 >= len(l.records) || err == nil && l.fitting > 1)
	// In a lone column of 1,5 and 2,25 the commas make a table, but one without a header.
	if l.delimiter == ',' && l.width == 2 && len(l.records[0].cells) == 1 && err != nil {
		table = false
	}
	return []int{1, rank(err == nil && hasAll(l.header, o.named())) * len(o.named()), rank(table), rank(err == nil), -l.titles, rank(table) * l.fitting, l.width}
}

func (l *layout) findHeader(o *Options) error {
	switch {
	case len(o.Columns) > 0:
		l.header = record{cells: o.Columns}
		return nil
	case len(l.records) == 0:
		return errors.New("no header in the first MiB; pass --header-line, or the names as --columns")
	case o.HeaderLine > 0:
		if l.header = l.records[0]; l.header.line != o.HeaderLine {
			return errorAt(o.HeaderLine, "--header-line names an empty line")
		}
		return nil
	}
	used := 0
	for _, r := range l.records {
		if len(r.cells) == l.width {
			n := len(r.cells)
			for n > 1 && isMarker(r.cells[n-1]) {
				n--
			}
			used = max(used, n)
		}
	}
	wide := func(r record) bool { return r.filled()*2 > used || r.width() >= used && r.filled() > 1 }
	at := -1
	if named := o.named(); len(named) > 0 {
		at = slices.IndexFunc(l.records, func(r record) bool { return wide(r) && hasAll(r, named) })
	}
	if at < 0 {
		at = max(0, slices.IndexFunc(l.records, wide))
		// Details of an export, in pairs, may be as wide as half of the table below them, or all of it.
		for i := at + 1; i < min(len(l.records)-1, at+20) && l.records[i-1].width() <= 2; i++ {
			r, gap := l.records[i], l.records[i].line > l.records[i-1].line+1
			if r.width() < used || !isNames(r) || l.records[i+1].count(isValue) == 0 || sameNames(r, l.records[at]) {
				continue
			}
			if l.records[at].width() < used {
				at = i
			} else if gap && !slices.Contains(o.KeepLines, r.line) {
				return errorAt(r.line, "the header could be this line or line %d; pass --header-line", l.records[at].line)
			}
			break
		}
		if r := l.records[at]; !isNames(r) {
			return errorAt(r.line, "the table starts with values, not column names; pass the names as --columns, or --header-line if the file has them")
		}
	}
	l.header, l.titles = l.records[at], at
	return nil
}

// checkFirstRow doubts a row of nothing but words above columns of numbers or dates.
func (l *layout) checkFirstRow(o *Options) error {
	rows := slices.DeleteFunc(slices.Clone(l.records), func(r record) bool { return r.line <= l.header.line || sameNames(r, l.header) })
	if len(rows) < 2 || rows[0].count(isValue) > 0 || slices.Contains(o.KeepLines, rows[0].line) {
		return nil
	}
	for i, c := range rows[0].cells {
		values, words := 0, 0
		for _, r := range rows[1:] {
			if i < len(r.cells) && isValue(r.cells[i]) {
				values++
			} else if i < len(r.cells) && !isMarker(r.cells[i]) {
				words++
			}
		}
		if values > 0 && words == 0 && !isMarker(c) && !slices.Contains(o.Null, c) {
			return errorAt(rows[0].line, "%s stands above numbers or dates, so this looks like a row of units or a second header; pass --skip-lines %d to leave it out, --header-line %[2]d if it holds the names, or --keep-lines %[2]d if it is data", show(c), rows[0].line)
		}
	}
	return nil
}

func isValue(c string) bool {
	_, isDate := parseDate(c)
	return isDate || parseNumber(c).valid()
}

// isNames lets a run of years be names, as in "country,2023,2024".
func isNames(r record) bool {
	years := r.count(func(c string) bool {
		return len(c) == 4 && (strings.HasPrefix(c, "19") || strings.HasPrefix(c, "20")) && allDigits(c)
	})
	values := r.count(isValue)
	return values == 0 || values == years && years > 1
}

func hasAll(r record, names []string) bool {
	for _, name := range names {
		key := fold(name)
		if !slices.ContainsFunc(r.cells, func(c string) bool { return fold(c) == key }) {
			return false
		}
	}
	return true
}

func sameNames(a, b record) bool {
	return slices.EqualFunc(a.cells[:a.width()], b.cells[:b.width()], strings.EqualFold)
}

// nextRecord passes over blank rows, and over unwanted lines without parsing them.
func nextRecord(reader *recordReader, unwanted func(line int) bool) (record, error) {
	for {
		if unwanted(reader.text.line) {
			if err := reader.text.skipLine(); err != nil {
				return record{}, err
			}
		} else if r, err := reader.next(); err != nil || !r.blank() {
			return r, err
		}
	}
}
