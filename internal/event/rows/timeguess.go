package rows

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// timeEvidence holds the first cell of each kind that leaves something about its time unsaid.
type timeEvidence struct {
	unordered evidence // a date that does not begin with its year, or name its month
	dotted    evidence
	zoneless  evidence
	ticks     evidence // a count of the size that .NET and Windows write
	units     map[time.Duration]evidence
}

func (e *timeEvidence) seeDate(d date, text string, line int) {
	if !d.fixed {
		e.unordered.see(text, line)
	}
	if d.dotted {
		e.dotted.see(text, line)
	}
	if d.zone == "" {
		e.zoneless.see(text, line)
	}
}

func (e *timeEvidence) seeCount(text string, line int) {
	n := parseNumber(text)
	if !n.valid() {
		return
	}
	unit := epochUnit(n.only())
	if unit == 0 {
		return
	}
	if _, digits, power := decompose(n.only()); len(digits)+power == 18 {
		e.ticks.see(text, line)
	}
	if e.units == nil {
		e.units = map[time.Duration]evidence{}
	}
	first := e.units[unit]
	first.see(text, line)
	e.units[unit] = first
}

// guesses lists what the column's reading assumes.
func (c *timeColumn) guesses(name string) (notes []string) {
	note := func(format string, args ...any) {
		notes = append(notes, fmt.Sprintf("in column %s, ", Quote(name))+fmt.Sprintf(format, args...))
	}
	switch order := orderNames[c.orders]; {
	case c.narrowed.seen() && order != "":
		note("dates are read as %s, because of %v", order, c.narrowed)
	case c.shown.dotted.seen() && order == "":
		note("dates such as %v are read as dmy, because of their dots; --time-format gives another order", c.shown.dotted)
	}
	for _, unit := range slices.Sorted(maps.Keys(c.shown.units)) {
		note("%v is read as %s since 1970, because of its size; --time-format gives another unit", c.shown.units[unit], unitNames[unit])
	}
	if c.shown.zoneless.seen() && c.zone == time.UTC {
		note("times that name no zone are read as UTC; --zone gives another")
	}
	return notes
}

func (c *timeColumn) doubt(name string) error {
	if !c.shown.ticks.seen() {
		return nil
	}
	return ErrorAt(c.shown.ticks.line, "column %s: %s could be nanoseconds since 1970, .NET ticks or a Windows file time; pass --time-format unix-ns, ticks or filetime", Quote(name), Quote(c.shown.ticks.text))
}
