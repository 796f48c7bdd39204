package fileimport

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"

	"replicator/internal/event/rows"
)

// A layout is a table's separator and header, as found at the start of its file.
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
		return best, rows.ErrorAt(best.records[0].line, "the separator could be %q or %q; pass --delimiter", best.delimiter, rival)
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
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		l.records = append(l.records, r)
		n := len(r.cells)
		// Any number of titles or notes, one cell each, do not outweigh a table.
		widths[n]++
		if n > 1 && (widths[n] > l.fitting || l.width == 1) || l.width <= 1 && n == 1 {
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
	return []int{1, rank(err == nil && hasAll(l.header, o.NamedColumns())) * len(o.NamedColumns()), rank(table), rank(err == nil), -l.titles, rank(table) * l.fitting, l.width}
}

// nextRecord passes over blank rows, and over unwanted lines without parsing them.
func nextRecord(reader *recordReader, unwanted func(line int) bool) (record, error) {
	for {
		if unwanted(reader.text.line) {
			if err := reader.text.skipLine(); err != nil {
				return record{}, err
			}
			continue
		}
		r, err := reader.next()
		if err != nil || !r.blank() {
			return r, err
		}
	}
}
