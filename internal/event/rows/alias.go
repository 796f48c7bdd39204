package rows

// A time column settles dates that a cell leaves open, such as 04/01/2019, and ids follow from that. So
// a row can have one id with --time-column, and another without. Each names the other as its alias.

// OtherID is the ContentID of the row's Other content.
func (d Draft) OtherID(before uint64) string { return d.Other.id(before) }

// HasAliases reports whether a row may have two ids.
func (m *Mapper) HasAliases() bool {
	return !m.idGiven && len(m.ids) == 0 && (m.times.layout != "" || m.times.shown.unordered.seen() || m.unnamed.settled())
}

// unnamedDates stands in for the time column of a load that has none. It is the first column that
// has a date with its year last. It decides aliases, and nothing that is read.
type unnamedDates struct {
	name  string
	times timeColumn
	rows  int
	mixed bool // its dates put day and month in different orders
}

// searchedRows bounds the rows in which every cell is tried as a date.
const searchedRows = 200

func (u *unnamedDates) observe(row Row) {
	u.rows++
	for _, c := range row.Cells {
		if u.times.orders == 0 && u.rows <= searchedRows && hasOpenOrder(c.Text) {
			u.name, u.times.orders = c.Name, anyOrder
		}
		if u.times.orders != 0 && c.Name == u.name {
			u.mixed = u.mixed || u.times.observe(c.Text, row.Line) != nil
		}
	}
}

func hasOpenOrder(text string) bool {
	d, ok := parseDate(text)
	return ok && !d.fixed
}

// settled reports whether the column's own cells prove the order of its dates. An alias
// that rested on a guess could be the id of a different row.
func (u *unnamedDates) settled() bool { return u.times.narrowed.seen() && !u.mixed }

// orderOf returns the order in which a row's dates would be read if this were the time column.
func (u *unnamedDates) orderOf(row Row) order {
	if !u.settled() {
		return anyOrder
	}
	for _, c := range row.Cells {
		if c.Name == u.name {
			return u.times.orderOf(c.Text)
		}
	}
	return anyOrder
}
