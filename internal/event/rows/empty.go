package rows

import "fmt"

// CountEmpty counts the amounts and keys that a row has no value for. Rules report neither:
// they skip the amount, and take the key for the empty text. Call it once for each good row, after Decide.
func (m *Mapper) CountEmpty(row Row) {
	for n := range m.wanted {
		w := &m.wanted[n]
		if !w.Summed && !w.Key || w.column == "" {
			continue
		}
		i, err := row.find(w.selector)
		if err != nil || i >= 0 && m.hasValue(row.Cells[i]) {
			continue
		}
		if w.empty == 0 {
			w.firstEmpty = row.Line
		}
		w.empty++
	}
}

func (m *Mapper) hasValue(c Cell) bool {
	return c.Text != "" && !m.becomesNull(c)
}

// EmptyNotes says what CountEmpty found.
func (m *Mapper) EmptyNotes() (notes []string) {
	for _, w := range m.wanted {
		if w.empty > 0 && !m.excused(w) {
			notes = append(notes, fmt.Sprintf("%s reads %s, which has no value in %d of the rows; the first is line %d", w.Rule, Quote(w.Name), w.empty, w.firstEmpty))
		}
	}
	return notes
}
