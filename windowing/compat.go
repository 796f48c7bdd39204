package windowing

import (
	"time"

	"replicator/vclock"
)

// TimeSize is the length of an encoded Time.
const TimeSize = timeSize

// Append is AppendBinary.
func (t Time) Append(dst []byte) []byte { return t.append(dst) }

// DecodeTime reads what Append wrote.
func DecodeTime(b []byte) Time {
	t := Earliest
	_ = t.UnmarshalBinary(b[:min(len(b), timeSize)])
	return t
}

// SetMembers is SetRegions.
func (w *Watermark) SetMembers(regions []string, at vclock.Stamp) { w.SetRegions(regions, at) }

// SetFrontiers is SetIdleLimits.
func (w *Watermark) SetFrontiers(until map[string]vclock.Stamp) {
	w.SetIdleLimits(until, 5*time.Second)
}
