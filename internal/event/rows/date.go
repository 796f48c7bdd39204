package rows

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// An order is a set of ways to read the three numbers of a date.
type order uint8

const (
	dmy order = 1 << iota
	mdy
	ymd
	anyOrder = dmy | mdy | ymd
)

var orderNames = map[order]string{dmy: "dmy", mdy: "mdy", ymd: "ymd"}

// A date is a date and time as written, before its order and zone are known.
type date struct {
	fields  [3]int
	orders  order // those that give a real day
	fixed   bool  // the spelling shows its own order, and so says nothing of other cells
	dotted  bool
	noClock bool
	clock   time.Duration
	zone    string
}

const clockPattern = `(?:(?:t|_|:|,? |,? at | - )(\d{1,2})[:h](\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([ap]\.?m\.?)?)? ?(z|(?:utc|gmt)? ?[+-]\d\d?(?::?\d\d)?|[a-z]{3,5})?(?: utc| \([a-z ]+\))?$`

var (
	numericDate = regexp.MustCompile(`^(\d{1,4})(?:[-/年]|\. ?)(\d\d?)(?:[-/月]|\. ?)(\d{1,4})[.日]?` + clockPattern)
	dayFirst    = regexp.MustCompile(`^(\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?([a-z]{3,9})\.?,?[-/ ]?(\d{4}|\d\d)` + clockPattern)
	monthFirst  = regexp.MustCompile(`^([a-z]{3,9})\.?[-/ ](\d\d?)(?:st|nd|rd|th)?,?[-/ ](\d{4}|\d\d)` + clockPattern)
	compactDate = regexp.MustCompile(`^((?:19|20)\d\d)(\d\d)(\d\d)(?:[t_ ]?(\d\d)(\d\d)(\d\d)(?:[.,](\d+))?)?()(z|[+-]\d\d(?::?\d\d)?)?$`)
	unixDate    = regexp.MustCompile(`^([a-z]{3} \d\d?) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})$`)
	weekday     = regexp.MustCompile(`^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? `)
)

func parseDate(s string) (date, bool) {
	if len(s) < 6 || len(s) > 80 || !strings.ContainsAny(s, "0123456789") {
		return date{}, false
	}
	if d, ok := parsePlainDate(s); ok {
		return d, true
	}
	return parseAnyDate(s)
}

// parsePlainDate is a fast path for the commonest spelling. The regular expressions
// cost more than all the rest of a row.
func parsePlainDate(s string) (date, bool) {
	if len(s) < len(time.DateTime) || s[4] != '-' || s[10] != ' ' && s[10] != 'T' {
		return date{}, false
	}
	s, utc := strings.CutSuffix(s, "Z")
	t, err := time.Parse(time.DateTime, s[:10]+" "+s[11:])
	if err != nil || t.Year() == 0 {
		return date{}, false
	}
	year, month, dayOfMonth := t.Date()
	d := date{fields: [3]int{year, int(month), dayOfMonth}, orders: ymd, fixed: true, clock: t.Sub(t.Truncate(day))}
	if utc {
		d.zone = "z"
	}
	return d, true
}

func parseAnyDate(s string) (date, bool) {
	s = strings.ToLower(strings.Join(strings.Fields(s), " "))
	if s != "" && !isDigit(s[0]) {
		if len(s) < 3 || !strings.Contains("jan feb mar apr may jun jul aug sep oct nov dec mon tue wed thu fri sat sun", s[:3]) {
			return date{}, false
		}
		s = unixDate.ReplaceAllString(weekday.ReplaceAllString(s, ""), "$1 $3 $2")
	}
	d, m := matchDate(s)
	if m == nil {
		return date{}, false
	}
	for o := dmy; o <= ymd; o <<= 1 {
		if _, ok := d.wall(o); !ok {
			d.orders &^= o
		}
	}
	d.zone, d.noClock = m[9], m[4] == ""
	validClock := d.setClock(m[4], m[5], m[6], m[7], m[8])
	return d, d.orders != 0 && validClock
}

// matchDate tries each pattern. It returns the day's fields, and the groups of the
// pattern that matched, or nil if none did.
func matchDate(s string) (date, []string) {
	d := date{fixed: true, orders: ymd}
	if m := numericDate.FindStringSubmatch(s); m != nil {
		d.fields = [3]int{atoi(m[1]), atoi(m[2]), atoi(m[3])}
		if len(m[1]) == 3 || len(m[3]) == 1 && len(m[1]) < 4 || len(m[3]) == 3 || len(m[1]) == 4 && len(m[3]) == 4 {
			return date{}, nil
		}
		if len(m[1]) < 4 {
			d.fixed, d.orders = false, dmy|mdy
			d.dotted = s[len(m[1])] == '.'
			if len(m[1]) == 2 && len(m[2]) == 2 && len(m[3]) == 2 {
				d.orders = anyOrder
			}
			d.fields[2] = fullYear(m[3])
		}
		return d, m
	}
	if m := dayFirst.FindStringSubmatch(s); m != nil {
		d.fields = [3]int{fullYear(m[3]), monthNumber(m[2]), atoi(m[1])}
		return d, m
	}
	if m := monthFirst.FindStringSubmatch(s); m != nil {
		d.fields = [3]int{fullYear(m[3]), monthNumber(m[1]), atoi(m[2])}
		return d, m
	}
	if m := compactDate.FindStringSubmatch(s); m != nil {
		d.fields = [3]int{atoi(m[1]), atoi(m[2]), atoi(m[3])}
		return d, m
	}
	return date{}, nil
}

func (d *date) setClock(hours, minutes, seconds, fraction, half string) bool {
	h, m, s := atoi(hours), atoi(minutes), atoi(seconds)
	if half != "" {
		if h > 12 {
			return false
		}
		h %= 12
		if half[0] == 'p' {
			h += 12
		}
	}
	d.clock = time.Duration(h*3600+m*60+s)*time.Second + time.Duration(atoi((fraction + "000000000")[:9]))
	return m < 60 && s < 60 && d.clock <= 24*time.Hour
}

// wall returns the local time that d means in an order, as if its zone were UTC.
func (d date) wall(o order) (time.Time, bool) {
	year, month, day := d.fields[0], d.fields[1], d.fields[2]
	switch {
	case d.orders&o == 0:
		return time.Time{}, false
	case o == dmy:
		year, day = day, year
	case o == mdy:
		year, month, day = day, year, month
	case !d.fixed:
		year, day = century(year), day%100
	}
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return t.Add(d.clock), year > 0 && int(t.Month()) == month && t.Day() == day
}

// readings lists the different wall times that d has in the given orders.
func (d date) readings(allowed order) (walls []time.Time, orders []order) {
	if d.fixed {
		allowed = ymd
	} else if d.dotted && allowed&d.orders&dmy != 0 {
		allowed = dmy // no country writes 01.02.2024 with the month first
	}
	for o := dmy; o <= ymd; o <<= 1 {
		if t, ok := d.wall(o & allowed); ok && (len(walls) == 0 || !t.Equal(walls[0])) {
			walls, orders = append(walls, t), append(orders, o)
		}
	}
	return walls, orders
}

var offsetPattern = regexp.MustCompile(`^(?:utc|gmt)? ?([+-])(\d\d?)(?::?([0-5]\d))?$`)

// parseOffset reads a lower-case zone that needs no database.
func parseOffset(zone string) (time.Duration, bool) {
	if zone == "z" || zone == "utc" || zone == "gmt" {
		return 0, true
	}
	m := offsetPattern.FindStringSubmatch(zone)
	if m == nil || atoi(m[2]) > 23 {
		return 0, false
	}
	offset := time.Duration(atoi(m[2])*60+atoi(m[3])) * time.Minute
	if m[1] == "-" {
		offset = -offset
	}
	return offset, true
}

func monthNumber(name string) int {
	for m := time.January; m <= time.December; m++ {
		if strings.HasPrefix(strings.ToLower(m.String()), name) {
			return int(m)
		}
	}
	return 0
}

func fullYear(s string) int {
	if len(s) == 2 {
		return century(atoi(s))
	}
	return atoi(s)
}

// century follows POSIX: 69 is 1969 and 68 is 2068.
func century(year int) int {
	if year >= 69 {
		return 1900 + year
	}
	return 2000 + year
}

// atoi reads digits that a pattern has matched. An empty group is 0.
func atoi(digits string) int {
	if digits == "" {
		return 0
	}
	n, _ := strconv.Atoi(digits)
	return n
}

// IsDate reports whether a cell is a date in any known spelling and order.
func IsDate(text string) bool {
	_, ok := parseDate(text)
	return ok
}
