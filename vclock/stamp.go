package vclock

import (
	"cmp"
	"math"
	"time"
)

// Stamp is a hybrid logical time, in nanoseconds since the Unix epoch. It
// follows the wall clock, and is always above the stamps that precede it.
type Stamp int64

// Next returns the stamp that follows s when the wall clock shows now. The
// last stamp, in the year 2262, is followed by itself.
func (s Stamp) Next(now time.Time) Stamp { return max(s.Add(1), StampOf(now)) }

// StampOf converts a time. One that is out of range gives the nearest stamp.
func StampOf(t time.Time) Stamp { return Stamp(max(0, t.Sub(time.Unix(0, 0)))) }

// Add returns s+d, held within the range of stamps.
func (s Stamp) Add(d time.Duration) Stamp {
	if d > 0 && s > math.MaxInt64-Stamp(d) {
		return math.MaxInt64
	}
	return max(0, s+Stamp(d))
}

// Time returns the stamp as a time in UTC.
func (s Stamp) Time() time.Time { return time.Unix(0, int64(s)).UTC() }

// String returns RFC 3339 with nine decimals, so stamps sort as text.
func (s Stamp) String() string { return s.Time().Format("2006-01-02T15:04:05.000000000Z") }

// Place is where an event stands in the total order of all events.
type Place struct {
	Stamp Stamp
	Dot
}

// Compare orders by stamp, origin and number, which puts every event after its causes.
func (p Place) Compare(q Place) int {
	if p.Stamp != q.Stamp {
		return cmp.Compare(p.Stamp, q.Stamp)
	}
	return cmp.Or(p.Origin.Compare(q.Origin), cmp.Compare(p.Seq, q.Seq))
}
