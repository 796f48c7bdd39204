package windowing

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"time"

	"replicator/internal/base/codec"
)

const (
	secondsPerDay = 86400
	// The calendar, and so every rule of daylight saving, repeats after 400 years.
	cycle = 146097 * secondsPerDay
	// A zone is recorded to the year 2500. Later times use the cycle before it.
	recordedUntil = 16725225600
)

// Zone is a time zone's offsets, written out. Machines that share an encoded Zone begin
// each day at the same moment, whatever zone data they have. The zero Zone is UTC.
type Zone struct {
	// offsets[i] holds before changes[i], and the last offset after them all.
	changes, offsets []int64
}

var utc = Zone{offsets: []int64{0}}

func (z *Zone) orUTC() *Zone {
	if z == nil || len(z.offsets) == 0 {
		return &utc
	}
	return z
}

// NewZone records the offsets of a location. Nil is UTC.
func NewZone(loc *time.Location) *Zone {
	loc = cmp.Or(loc, time.UTC)
	z := &Zone{}
	for at := time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC); at.Unix() < recordedUntil; {
		_, offset := at.In(loc).Zone()
		if n := len(z.offsets); n == 0 {
			z.offsets = append(z.offsets, int64(offset))
		} else if z.offsets[n-1] != int64(offset) {
			z.changes, z.offsets = append(z.changes, at.Unix()), append(z.offsets, int64(offset))
		}
		_, end := at.In(loc).ZoneBounds()
		if end.IsZero() {
			break
		}
		// On the last day of a leap year, the bounds of a recurring rule can fail to advance.
		if !end.After(at) {
			end = at.Add(time.Hour)
		}
		at = end
	}
	return z
}

// AppendBinary encodes the zone. It never fails.
func (z *Zone) AppendBinary(dst []byte) ([]byte, error) {
	z = z.orUTC()
	w, previous := codec.Writer(dst), int64(0)
	w.Int(z.offsets[0])
	for i, at := range z.changes {
		w.Int(at - previous)
		w.Int(z.offsets[i+1])
		previous = at
	}
	return w, nil
}

// UnmarshalBinary reads what AppendBinary wrote.
func (z *Zone) UnmarshalBinary(data []byte) error {
	r := codec.NewReader(data)
	read := Zone{offsets: []int64{r.Int()}}
	for at := int64(0); r.More(); {
		at += r.Int()
		read.changes = append(read.changes, at)
		read.offsets = append(read.offsets, r.Int())
	}
	if r.Close() != nil || !read.valid() {
		return errors.New("the zone's data is malformed")
	}
	*z = read
	return nil
}

// valid reports whether the changes are in order and in range, as the searches below assume.
func (z *Zone) valid() bool {
	if n := len(z.changes); n > 0 && (!(Time{sec: z.changes[0]}).Valid() || z.changes[n-1] > recordedUntil) {
		return false
	}
	return slices.IsSorted(z.changes) && slices.Min(z.offsets) > -2*secondsPerDay && slices.Max(z.offsets) < 2*secondsPerDay
}

func (z *Zone) index(sec int64) int {
	return sort.Search(len(z.changes), func(i int) bool { return z.changes[i] > sec })
}

// firstAt returns the first second at which the zone's clocks show a given
// reading or a later one. So a day whose midnight is skipped begins at the jump.
func (z *Zone) firstAt(reading time.Time) int64 {
	local := reading.Unix()
	for i := z.index(local - 2*secondsPerDay); ; i++ {
		at := local - z.offsets[i]
		if i > 0 {
			at = max(at, z.changes[i-1])
		}
		if i == len(z.changes) || at < z.changes[i] {
			return at
		}
	}
}
