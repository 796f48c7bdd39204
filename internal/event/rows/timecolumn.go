package rows

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// A timeColumn reads the cells of --time-column.
type timeColumn struct {
	timeFormat
	zone         *time.Location
	repeatedHour string
	narrowed     evidence // the last cell that ruled an order out
	counts       bool     // some cell can only be a count since the epoch
	shown        timeEvidence
}

// observe narrows the column's order to what this cell allows.
func (c *timeColumn) observe(text string, line int) error {
	if c.orders == 0 {
		return nil
	}
	d, ok := parseDate(text)
	if ok {
		c.shown.seeDate(d, text, line)
	} else {
		c.shown.seeCount(text, line)
	}
	switch {
	case !ok:
		c.counts = c.counts || IsNumber(text) && !mayBeDate(text)
	case d.fixed:
	case c.orders&d.orders == 0 && c.narrowed.seen():
		return fmt.Errorf("%s and %v put day and month in different orders; write the dates one way", Quote(text), c.narrowed)
	case c.orders&d.orders != 0 && c.orders&d.orders != c.orders:
		c.orders &= d.orders
		c.narrowed = evidence{strings.Clone(text), line}
	}
	return nil
}

// orderOf returns the order in which this cell was read, if that mattered to it.
// Rows added to the file cannot change the answer, so ids may depend on it.
func (c *timeColumn) orderOf(text string) order {
	if c.orders == anyOrder || c.orders == 0 {
		return anyOrder
	}
	if d, ok := parseDate(text); ok && !d.fixed && d.fields[0] != d.fields[1] {
		if _, orders := d.readings(c.orders); len(orders) == 1 {
			return orders[0]
		}
	}
	return anyOrder
}

// mayBeDate reports digits that are a fair count since the epoch, but also a
// date with its hour, or its hour and minute.
func mayBeDate(text string) bool {
	if len(text) != 10 && len(text) != 12 || !allDigits(text) {
		return false
	}
	_, ok := parseDate((text + "0000")[:14])
	return ok
}

// A writtenTime is what a cell says, before --zone applies.
type writtenTime struct {
	wall    time.Time
	zone    string // that the cell gives, if any
	noClock bool
}

// read returns the cell's instant, and a spelling of it for the row's id which
// does not depend on --zone. A leap second has no such spelling.
func (c *timeColumn) read(text string) (time.Time, string, error) {
	w, err := c.written(text)
	if err != nil {
		if t, ok := c.leapSecond(text); ok {
			return t, "", nil
		}
		return time.Time{}, "", err
	}
	t, err := c.instant(text, w)
	return t, timeKey(w.wall, w.zone), err
}

var secondSixty = regexp.MustCompile(`(\d:\d\d:|\d{8}[Tt_ ]\d{4})60(?:[.,]\d+)?`)

// leapSecond reads 23:59:60 UTC as the last instant of its day. parseDate must go on
// refusing it, since ids depend on which cells are dates.
func (c *timeColumn) leapSecond(text string) (time.Time, bool) {
	w, err := c.written(secondSixty.ReplaceAllString(text, "${1}59"))
	if err != nil {
		return time.Time{}, false
	}
	t, err := c.instant(text, w)
	return t.Add(time.Second - 1), err == nil && t.Format(time.TimeOnly) == "23:59:59"
}

func (c *timeColumn) instant(text string, w writtenTime) (t time.Time, err error) {
	if offset, ok := parseOffset(w.zone); ok {
		t = w.wall.Add(-offset)
	} else {
		t, err = c.localize(text, w)
	}
	if err == nil && (t.Year() < 1 || t.Year() > 9999) {
		err = fmt.Errorf("%s is outside the years 0001 to 9999; check --time-format", Quote(text))
	}
	return t, err
}

func (c *timeColumn) written(text string) (writtenTime, error) {
	if c.layout != "" {
		return c.byLayout(text)
	}
	d, ok := parseDate(text)
	if !ok || c.unit != 0 {
		return c.byCount(text)
	}
	walls, orders := d.readings(c.orders)
	switch len(walls) {
	case 0:
		return writtenTime{}, fmt.Errorf("%s is no date in the order that --time-format gives; correct one or the other", Quote(text))
	case 1:
		return writtenTime{walls[0], d.zone, d.noClock}, nil
	}
	const long = "2 January 2006"
	return writtenTime{}, questionf("%s could be %s or %s; pass --time-format %s or --time-format %s",
		Quote(text), walls[0].Format(long), walls[1].Format(long), orderNames[orders[0]], orderNames[orders[1]])
}

func (c *timeColumn) byLayout(text string) (writtenTime, error) {
	t, err := time.Parse(c.layout, text)
	if err != nil { // %z stands for +0530 and +05:30 alike
		t, err = time.Parse(strings.Replace(c.layout, "Z0700", "Z07:00", 1), text)
	}
	if err != nil {
		return writtenTime{}, fmt.Errorf("%s does not fit --time-format; correct one or the other", Quote(text))
	}
	if strings.Contains(c.layout, "Z07") || strings.Contains(c.layout, "-07") {
		return writtenTime{wall: t.UTC(), zone: "z"}, nil
	}
	return writtenTime{wall: t, noClock: c.noClock}, nil
}

func (c *timeColumn) byCount(text string) (writtenTime, error) {
	n := parseNumber(text)
	if !n.valid() || n.ambiguous() || n.currency != 0 {
		return writtenTime{}, fmt.Errorf("%s is not a date or time that can be recognized; correct it, or describe it with --time-format", Quote(text))
	}
	unit := c.unit
	if unit == 0 {
		if mayBeDate(text) && !c.counts {
			return writtenTime{}, questionf("%s could be a date or a count since 1970; pass --time-format %s, unix or unix-ms", Quote(text), "YYYYMMDDHHmm"[:len(text)])
		}
		if _, digits, _ := decompose(n.only()); strings.ContainsAny(text, "eE") && len(digits) < 7 {
			return writtenTime{}, fmt.Errorf("%s looks rounded by a spreadsheet; export the column with all its digits, or pass --time-format unix or unix-ms if it is exact", Quote(text))
		}
		unit = epochUnit(n.only())
		if unit == 0 {
			return writtenTime{}, fmt.Errorf("%s is a number whose unit is not clear; pass --time-format excel for a spreadsheet's days, or unix or unix-ms", Quote(text))
		}
	}
	t, ok := sinceEpoch(n.only(), unit, c.epoch)
	switch {
	case !ok:
		return writtenTime{}, fmt.Errorf("%s is outside the years 0001 to 9999; check --time-format", Quote(text))
	case c.local:
		return writtenTime{wall: t, noClock: unit == day && t.Equal(t.Truncate(day))}, nil
	}
	return writtenTime{wall: t, zone: "z"}, nil
}

// localize finds the instant at which clocks in --zone showed wall. time.Date
// would silently pick one where there are two, or none. A date alone is the first instant of its day.
func (c *timeColumn) localize(text string, w writtenTime) (time.Time, error) {
	wall, abbreviation := w.wall, w.zone
	var found []time.Time
	for _, near := range []time.Duration{-day, day} {
		_, offset := wall.Add(near).In(c.zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second)
		name, actual := t.In(c.zone).Zone()
		if actual == offset && (abbreviation == "" || strings.EqualFold(name, abbreviation)) && (len(found) == 0 || !found[0].Equal(t)) {
			found = append(found, t)
		}
	}
	if len(found) == 0 && abbreviation == "" && w.noClock {
		// Clocks went forward over midnight, so the day began when they did, unless they passed over all of it.
		_, before := wall.Add(-day).In(c.zone).Zone()
		began, _ := wall.Add(-time.Duration(before) * time.Second).In(c.zone).ZoneBounds()
		if began.Day() == wall.Day() {
			return began.UTC(), nil
		}
	}
	switch {
	case len(found) == 0 && abbreviation != "":
		return wall, fmt.Errorf("%s names a zone that %s was not in; pass the place as --zone, such as America/New_York for EST", Quote(text), c.zone)
	case len(found) == 0:
		return wall, fmt.Errorf("%s never happened in %s, where clocks went forward then; correct it, or pass an offset as --zone", Quote(text), c.zone)
	case len(found) == 1 || w.noClock || c.repeatedHour == "first":
		return found[0], nil
	case c.repeatedHour == "second":
		return found[1], nil
	}
	return wall, fmt.Errorf("%s happened twice in %s, where clocks went back then; pass --repeated-hour first or --repeated-hour second", Quote(text), c.zone)
}

func timeKey(wall time.Time, zone string) string {
	if offset, ok := parseOffset(zone); ok {
		wall, zone = wall.Add(-offset), ""
	}
	return wall.Format(time.RFC3339Nano) + zone
}
