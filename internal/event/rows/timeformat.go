package rows

import (
	"fmt"
	"math/big"
	"strings"
	"time"
	_ "time/tzdata" // --zone must work on machines without a zone database
)

// A timeFormat is what --time-format says. At most one of unit and layout is set.
type timeFormat struct {
	orders  order
	unit    time.Duration // of a count since an epoch; a day for spreadsheets
	epoch   int64         // of a count, in seconds since 1970
	local   bool          // a count is of wall time, in --zone
	layout  string
	noClock bool // the layout has no time of day
}

const day = 24 * time.Hour

var (
	counts = map[string]timeFormat{
		"unix": {unit: time.Second}, "epoch": {unit: time.Second}, "s": {unit: time.Second}, "%s": {unit: time.Second},
		"unixms": {unit: time.Millisecond}, "epochms": {unit: time.Millisecond}, "ms": {unit: time.Millisecond},
		"unixus": {unit: time.Microsecond}, "unixns": {unit: time.Nanosecond},
		"excel":    {unit: day, epoch: midnight(1899, 12, 30), local: true},
		"ticks":    {unit: 100 * time.Nanosecond, epoch: midnight(1, 1, 1), local: true},
		"filetime": {unit: 100 * time.Nanosecond, epoch: midnight(1601, 1, 1)},
	}
	unitNames = map[time.Duration]string{time.Second: "seconds", time.Millisecond: "milliseconds", time.Microsecond: "microseconds", time.Nanosecond: "nanoseconds"}
	strftime  = strings.NewReplacer("%Y%m%d", "20060102", "%d%m%Y", "02012006", "%m%d%Y", "01022006", "%H%M%S", "150405", "%H%M", "1504",
		"%Y", "2006", "%y", "06", "%m", "1", "%d", "2", "%e", "2", "%H", "15", "%I", "3", "%M", "04", "%S", "05", ".%f", "", ",%f", "",
		"%p", "PM", "%b", "Jan", "%B", "January", "%a", "Mon", "%A", "Monday", "%j", "002", "%z", "Z0700", "%F", "2006-01-02", "%T", "15:04:05")
	letters = strings.NewReplacer("HH:MM", "%H:%M", "hh:mm", "%I:%M", "YYYY", "%Y", "yyyy", "%Y", "YY", "%y", "yy", "%y", "MMMM", "%B", "MMM", "%b", "MM", "%m", "M", "%m",
		"DD", "%d", "dd", "%d", "D", "%d", "d", "%d", "HH", "%H", "H", "%H", "mm", "%M", "ss", "%S", ".SSS", "", "SS", "%S", " a", " %p", " A", " %p", "'T'", "T")
)

func midnight(year int, month time.Month, dayOfMonth int) int64 {
	return time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC).Unix()
}

// parseTimeFormat takes an order (dmy), a unit (unix-ms), or a pattern in the
// manner of strftime (%d/%m/%Y), of spreadsheets (DD/MM/YYYY) or of Go (02/01/2006).
func parseTimeFormat(s string) (timeFormat, error) {
	name := NormalizeName(s)
	if format, ok := counts[name]; ok {
		return format, nil
	}
	// A pattern of the date alone is there to give the order, so a time of day may follow.
	switch strings.NewReplacer("/", "", "%", "", "yyyy", "y", "yy", "y", "mm", "m", "dd", "d").Replace(name) {
	case "", "rfc3339", "iso8601":
		return timeFormat{orders: anyOrder}, nil
	case "dmy", "dayfirst":
		if !isCompact(s) {
			return timeFormat{orders: dmy}, nil
		}
	case "mdy", "monthfirst":
		if !isCompact(s) {
			return timeFormat{orders: mdy}, nil
		}
	case "ymd":
		if !isCompact(s) {
			return timeFormat{orders: ymd}, nil
		}
	}
	layout := s
	if !strings.ContainsAny(s, "%0123456789") {
		if !strings.Contains(layout, "MM") || strings.Contains(layout, "HH:MM") {
			layout = strings.Replace(layout, "mm", "MM", 1) // dd/mm/yyyy
		}
		if !strings.HasSuffix(strings.ToLower(layout), " a") {
			layout = strings.Replace(layout, "hh", "HH", 1)
		}
		layout = letters.Replace(layout)
	}
	layout = strftime.Replace(layout)
	probe := time.Date(2019, 11, 23, 0, 0, 0, 0, time.UTC)
	if back, err := time.Parse(layout, probe.Format(layout)); err != nil || !back.Equal(probe) || strings.Contains(layout, "%") || strings.Contains(layout, "MST") {
		return timeFormat{}, fmt.Errorf("--time-format %s: give dmy, mdy, ymd, unix, unix-ms, unix-us, unix-ns, excel, ticks, filetime, or a pattern with year, month and day and no zone name, such as \"%%d/%%m/%%Y %%H:%%M\"", Quote(s))
	}
	return timeFormat{layout: layout, noClock: probe.Format(layout) == probe.Add(day-time.Second).Format(layout)}, nil
}

// isCompact reports a pattern with nothing between its fields, such as DDMMYYYY.
func isCompact(pattern string) bool {
	return len(pattern) > 3 && strings.Trim(pattern, "dmyDMY%") == ""
}

func parseZone(name string) (*time.Location, error) {
	if offset, ok := parseOffset(strings.ToLower(name)); ok {
		return time.FixedZone(name, int(offset/time.Second)), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("--zone %s is not a known zone; give a name such as America/Sao_Paulo, or an offset such as -03:00", Quote(name))
	}
	return zone, nil
}

// epochUnit tells the unit of a count from its size. Each covers the years 1973
// to 2286, and a count between two of these ranges has none.
func epochUnit(value string) time.Duration {
	sign, digits, power := decompose(value)
	if sign != "" {
		return 0
	}
	switch len(digits) + power {
	case 9, 10:
		return time.Second
	case 12, 13:
		return time.Millisecond
	case 15, 16:
		return time.Microsecond
	case 18, 19:
		return time.Nanosecond
	}
	return 0
}

// sinceEpoch converts a JSON number of units, exactly.
func sinceEpoch(value string, unit time.Duration, epoch int64) (time.Time, bool) {
	count, ok := new(big.Rat).SetString(value)
	if !ok {
		return time.Time{}, false
	}
	count.Mul(count, big.NewRat(int64(unit), 1))
	seconds, nanos := new(big.Int).Div(count.Num(), count.Denom()), new(big.Int)
	seconds.DivMod(seconds, big.NewInt(1e9), nanos)
	if seconds.BitLen() > 40 {
		return time.Time{}, false
	}
	t := time.Unix(epoch+seconds.Int64(), nanos.Int64()).UTC()
	if unit == day {
		// Spreadsheets count in a float that is good to a millisecond at best.
		t = t.Round(time.Millisecond)
	}
	return t, true
}
