package task

import (
	"replicator/internal/base/codec"
	"replicator/windowing"
)

// TimeSize is the length of an event time in the store's keys and values.
const TimeSize = 12

// AppendTime appends an event time, in bytes that sort as the times do.
func AppendTime(dst []byte, t windowing.Time) []byte {
	dst, _ = t.AppendBinary(dst) // it never fails
	return dst
}

// DecodeTime returns the event time that b begins with, or windowing.Earliest if b is too short.
func DecodeTime(b []byte) (t windowing.Time) {
	if len(b) < TimeSize || t.UnmarshalBinary(b[:TimeSize]) != nil {
		return windowing.Earliest
	}
	return t
}

// ReadTime reads what AppendTime wrote.
func ReadTime(r *codec.Reader) windowing.Time { return DecodeTime(r.Raw(TimeSize)) }
