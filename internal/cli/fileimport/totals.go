package fileimport

import (
	"math"
	"regexp"
	"slices"
	"strconv"

	"replicator/internal/event/rows"
)

// totals recognizes a row that sums those above it, which as an event would
// double every figure. Its floats are only compared, and never reach an event.
type totals struct {
	all, section []sums // by column: since the header, and since the last total
	rows         int
	sparse       bool // some data row had an empty first cell, or little else
}

// sums are kept for both decimal marks, since the column's is not yet known.
type sums [2]float64

type verdict int

const (
	notTotal      verdict = iota
	labelled              // like a total, and yet like data
	doubtfulTotal         // read as data, but only in a file that has been loaded before
	perhapsTotal
	surelyTotal
)

var totalLabel = regexp.MustCompile(`^(?i)(?:(?:grand |sub[- ]?)?totals?|sum|average|avg|mean|summe|gesamt(?:summe)?|totale|totaal|totalt|total geral|total général|soma|suma|razem|итого|всего|合计|合計|总计|합계)([: (].*)?$`)

func sumsOf(c string) (s sums) {
	if point, comma := rows.Readings(c); point != "" {
		s[0], _ = strconv.ParseFloat(point, 64)
		s[1] = s[0]
		if comma != point {
			s[1], _ = strconv.ParseFloat(comma, 64)
		}
	}
	return s
}

func (t *totals) add(r record) {
	t.rows++
	t.sparse = t.sparse || r.cells[0] == "" || r.filled() == 1
	for i, c := range r.cells {
		if i == len(t.all) {
			t.all, t.section = append(t.all, sums{}), append(t.section, sums{})
		}
		for mark, value := range sumsOf(c) {
			t.all[i][mark] += value
			t.section[i][mark] += value
		}
	}
}

func (t *totals) judge(r record, last bool) verdict {
	if t.rows == 0 {
		return notTotal
	}
	first := slices.IndexFunc(r.cells, func(c string) bool { return c != "" })
	label := totalLabel.FindStringSubmatch(r.cells[first])
	if label == nil {
		footnote := r.filled() == 1 && len(r.cells) > 2 && !isValue(r.cells[first])
		if last && !t.sparse && (footnote || first > 0 && t.rows > 1 && t.matches(r)) {
			return perhapsTotal
		}
		return notTotal
	}
	// "Total" is also an oil company, whose rows have dates and words like any other.
	onlyNumbers := r.count(func(c string) bool { return rows.IsMissing(c) || rows.IsNumber(c) }) == len(r.cells)-1
	gaps := r.filled() < len(r.cells)
	exact := len(label[1]) <= 1
	switch {
	case onlyNumbers && t.matches(r) && (gaps || last && exact && t.rows > 1):
		clear(t.section)
		return surelyTotal
	case t.matches(r) && (last || onlyNumbers), onlyNumbers && exact && (last || gaps):
		return perhapsTotal
	case (last && exact || t.within(r, rounding)) && r.count(rows.IsDate) == 0, last && t.within(r, rounding):
		return doubtfulTotal
	}
	return labelled
}

// rounding is how far a total may be from the sum of rows that were rounded one by one, as a share of it.
const rounding = 0.01

// matches reports whether some cell is the sum of its column.
func (t *totals) matches(r record) bool { return t.within(r, 1e-9) }

func (t *totals) within(r record, share float64) bool {
	for i, c := range r.cells[:min(len(r.cells), len(t.all))] {
		for mark, value := range sumsOf(c) {
			for _, sum := range []float64{t.all[i][mark], t.section[i][mark]} {
				if value != 0 && math.Abs(value-sum) <= share*math.Abs(value) {
					return true
				}
			}
		}
	}
	return false
}
