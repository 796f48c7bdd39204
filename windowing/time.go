package windowing

import (
	"cmp"
	"encoding/binary"
	"errors"
	"time"

	"replicator/internal/base/codec"
	"replicator/vclock"
)

// Time is an event time, to the nanosecond. Unlike a stamp it covers the years 0001 to
// 9999, and unlike a time.Time it can be compared with ==. The zero Time is the Unix epoch.
type Time struct {
	sec  int64
	nsec int32
}

// Earliest and Latest lie beyond every event time, with room to add any duration.
var (
	Earliest = Time{sec: -1 << 50}
	Latest   = Time{sec: 1 << 50}
)

// TimeOf converts a time.
func TimeOf(t time.Time) Time { return Time{t.Unix(), int32(t.Nanosecond())} }

// TimeAt converts a stamp.
func TimeAt(s vclock.Stamp) Time { return TimeOf(s.Time()) }

// Std converts back, to UTC.
func (t Time) Std() time.Time { return time.Unix(t.sec, int64(t.nsec)).UTC() }

// String returns RFC 3339 in UTC, without trailing zeros.
func (t Time) String() string { return t.Std().Format(time.RFC3339Nano) }

// Valid reports whether RFC 3339 can write t.
func (t Time) Valid() bool {
	const year1, year10000 = -62135596800, 253402300800
	return t.sec >= year1 && t.sec < year10000
}

// Add returns t+d.
func (t Time) Add(d time.Duration) Time {
	nsec := int64(t.nsec) + int64(d%time.Second)
	carry := floorDiv(nsec, 1e9)
	return Time{t.sec + int64(d/time.Second) + carry, int32(nsec - carry*1e9)}
}

// Compare returns -1, 0 or +1.
func (t Time) Compare(u Time) int {
	if t.sec != u.sec {
		return cmp.Compare(t.sec, u.sec)
	}
	return cmp.Compare(t.nsec, u.nsec)
}

// Before reports whether t is earlier than u.
func (t Time) Before(u Time) bool { return t.Compare(u) < 0 }

// Min returns the earlier of t and u.
func (t Time) Min(u Time) Time {
	if u.Before(t) {
		return u
	}
	return t
}

// Max returns the later of t and u.
func (t Time) Max(u Time) Time {
	if t.Before(u) {
		return u
	}
	return t
}

const timeSize = 12

// AppendBinary appends twelve bytes that sort as the times do. It never fails.
func (t Time) AppendBinary(dst []byte) ([]byte, error) { return t.append(dst), nil }

func (t Time) append(dst []byte) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(dst, uint64(t.sec)^1<<63), uint32(t.nsec))
}

var errTimeSize = errors.New("an encoded time is not twelve bytes long")

// UnmarshalBinary reads what AppendBinary wrote.
func (t *Time) UnmarshalBinary(data []byte) error {
	if len(data) != timeSize {
		return errTimeSize
	}
	*t = Time{int64(binary.BigEndian.Uint64(data) ^ 1<<63), int32(binary.BigEndian.Uint32(data[8:]))}
	return nil
}

func readTime(r *codec.Reader) (t Time) {
	if t.UnmarshalBinary(r.Raw(timeSize)) != nil {
		r.Fail()
	}
	return t
}

func (t Time) millis() int64 { return t.sec*1000 + int64(t.nsec)/1e6 }

func fromMillis(ms int64) Time {
	sec := floorDiv(ms, 1000)
	return Time{sec, int32(ms-sec*1000) * 1e6}
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
