package conflict

import (
	"bytes"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

// Format tells a register how to read events. It reads one only when a rule or a caller needs
// something from it. Each function must always give the same result for the same event.
//
// A nil Format, and each nil function, has a default. A program that sets Data checks its own
// writes: see "Mistakes" in the package comment.
type Format struct {
	// Type returns what a Rule's lists of types are compared with. The default is the JSON field "type".
	Type func(event []byte) []byte
	// Data returns the value that the event writes, as JSON, or nil. The default is the JSON field "data".
	Data func(event []byte) []byte
	// Binary reports whether the data stands for bytes, so that it differs from a text
	// with the same JSON. By default none does.
	Binary func(event []byte) bool
	// ID returns the event's own ID, by which a Decision can choose it whichever write holds it.
	// By default events have none.
	ID func(event []byte) uuid.UUID
}

// isDefault reports whether the register finds the data itself, and so knows what a valid event is.
func (f *Format) isDefault() bool { return f == nil || f.Data == nil }

func (f *Format) typeOf(w *Write) []byte {
	if f == nil || f.Type == nil {
		return []byte(gjson.GetBytes(w.Event, "type").Str)
	}
	return f.Type(w.Event)
}

// dataOf returns a write's data as JSON. It is never empty.
func (f *Format) dataOf(w *Write) []byte {
	var data []byte
	if f.isDefault() {
		data = []byte(gjson.GetBytes(w.Event, "data").Raw)
	} else {
		data = bytes.TrimSpace(f.Data(w.Event))
	}
	if len(data) == 0 {
		return []byte("null")
	}
	return data
}

func (f *Format) sameData(a, b *Write) bool {
	if f != nil && f.Binary != nil && f.Binary(a.Event) != f.Binary(b.Event) {
		return false
	}
	return sameJSON(string(f.dataOf(a)), string(f.dataOf(b)))
}

func (f *Format) hasID(w *Write, id uuid.UUID) bool {
	return f != nil && f.ID != nil && f.ID(w.Event) == id
}
