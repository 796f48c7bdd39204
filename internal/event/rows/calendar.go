package rows

import "time"

// A Calendar is a rule whose windows are days, weeks, months or years in a zone.
type Calendar struct {
	Rule string
	Zone string
	// Start returns the start of the window that holds an instant.
	Start func(time.Time) time.Time
	// StartOfDate returns that of the window that holds a day in Zone, given as its midnight in UTC.
	StartOfDate func(time.Time) time.Time
}

// CalendarDoubt returns an error if the row has a date alone which, for want of --zone,
// a rule would count in the window before. West of Greenwich, that is so for the first of each month.
func (m *Mapper) CalendarDoubt(row Row) error {
	if m.mapping.Zone != "" || len(m.mapping.Calendars) == 0 || len(m.time) == 0 {
		return nil
	}
	// Draft reports a time that cannot be read.
	text, _ := m.attribute(row, m.time[0], true)
	w, _ := m.times.written(text)
	if !w.noClock || w.zone != "" {
		return nil
	}
	for _, c := range m.mapping.Calendars {
		if !c.Start(w.wall).Equal(c.StartOfDate(w.wall)) {
			return ErrorAt(row.Line, "%s would be read as midnight in UTC, which %s counts in the window before that date; pass --zone %s, or --zone UTC if that is meant", Quote(text), c.Rule, c.Zone)
		}
	}
	return nil
}
