package windowing

import "time"

// Unit is a length of the calendar.
type Unit string

// The units. A quarter begins in January, April, July or October.
const (
	Hour    Unit = "hour"
	Day     Unit = "day"
	Week    Unit = "week"
	Month   Unit = "month"
	Quarter Unit = "quarter"
	Year    Unit = "year"
)

// firstDays has the greatest FirstDay of each unit.
var firstDays = map[Unit]int{Hour: 0, Day: 0, Week: 7, Month: 31, Quarter: 31, Year: 31}

var monthsIn = map[Unit]int{Month: 1, Quarter: 3, Year: 12}

// period returns the window of a calendar that holds t.
func (z *Zone) period(unit Unit, firstDay int, t Time) Span {
	var shift int64
	if safe := int64(recordedUntil - 800*secondsPerDay); t.sec >= safe {
		shift = ((t.sec-safe)/cycle + 1) * cycle
	}
	var start, end int64
	if unit == Hour {
		start, end = z.hour(t.sec - shift)
	} else {
		start, end = z.days(unit, max(1, firstDay), t.sec-shift)
	}
	return Span{Time{sec: start + shift}, Time{sec: end + shift}}
}

// hour ends where the clocks change, so an hour that is repeated is two windows.
func (z *Zone) hour(sec int64) (start, end int64) {
	const length = 3600
	i := z.index(sec)
	start = floorDiv(sec+z.offsets[i], length)*length - z.offsets[i]
	end = start + length
	if i > 0 {
		start = max(start, z.changes[i-1])
	}
	if i < len(z.changes) {
		end = min(end, z.changes[i])
	}
	return start, end
}

func (z *Zone) days(unit Unit, firstDay int, sec int64) (start, end int64) {
	local := time.Unix(sec+z.offsets[z.index(sec)], 0).UTC()
	// Where clocks go back across midnight, the repeated time belongs to the new day.
	for n := 0; ; n++ {
		end = z.firstAt(firstDate(unit, firstDay, local, n))
		if sec < end {
			return z.firstAt(firstDate(unit, firstDay, local, n-1)), end
		}
	}
}

// firstDate returns the midnight at which a period begins: the one that begins in the same day, week,
// month, quarter or year as a date, or the nth after that.
func firstDate(unit Unit, firstDay int, date time.Time, n int) time.Time {
	year, month, day := date.Date()
	switch months := monthsIn[unit]; {
	case months > 0:
		month += time.Month(n*months - int(month-1)%months)
		lastDay := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
		day = min(firstDay, lastDay)
	case unit == Week:
		sinceMonday := (int(date.Weekday()) + 6) % 7
		day += 7*n - sinceMonday + firstDay - 1
	default:
		day += n
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}
