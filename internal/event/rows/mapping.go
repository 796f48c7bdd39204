package rows

// DefaultSource is the source of rows that are given none.
const DefaultSource = "replicator/publish"

// MaxColumns is the most columns that a table can have.
const MaxColumns = 16384

// Mapping says how a row becomes an event. Column names match in any letter
// case and spacing.
type Mapping struct {
	Type          string
	Source        string
	Subject       string
	SubjectColumn string
	TimeColumn    string
	IDColumns     []string
	Zone          string   // of times that name none: an IANA name or an offset; UTC if empty
	TimeFormat    string   // see parseTimeFormat; detected if empty
	RepeatedHour  string   // "first" or "second": which is meant when clocks go back
	Decimal       string   // "point" or "comma", for columns that leave it open
	Null          []string // texts that mean a missing value
	Numbers       []string // columns written as JSON numbers
	Text          []string // columns whose cells are never respelled

	// Ruled is set if some rule is known to take the events. Fields is then all that rules read of them.
	Ruled  bool
	Fields []Field
	Absent []string // fields that the rows are known to lack

	Calendars []Calendar // the calendar windows among those rules
}

// NamedColumns lists the columns that the mapping needs to find.
func (m Mapping) NamedColumns() []string {
	var names []string
	for _, name := range []string{m.SubjectColumn, m.TimeColumn} {
		if name != "" {
			names = append(names, name)
		}
	}
	return append(append(append(names, m.IDColumns...), m.Numbers...), m.Text...)
}
