package windowview

import (
	"replicator/internal/fold/task"
	"replicator/windowing"
)

// Position lies just after the result with the given key and end.
type Position struct {
	Key []byte
	End windowing.Time
}

// Encode returns the bytes of a page token.
func (p Position) Encode() []byte { return append(task.AppendTime(nil, p.End), p.Key...) }

// DecodePosition reads what Encode wrote, and reports whether it is a position.
func DecodePosition(data []byte) (p Position, ok bool) {
	end := task.DecodeTime(data)
	if len(data) <= task.TimeSize || !end.Valid() {
		return Position{}, false
	}
	return Position{Key: data[task.TimeSize:], End: end}, true
}
