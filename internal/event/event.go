package event

import (
	"errors"
	"strconv"
	"time"
)

// The limits that Parse enforces.
const (
	// MaxSize is the largest event, in bytes of JSON.
	MaxSize = 1 << 20
	// MaxDepth is the deepest nesting. The event's own object is level 1.
	MaxDepth = 128
	// MaxIDSize is the longest id or subject, in bytes of UTF-8.
	MaxIDSize = 1024
)

// ErrTooLarge is the error for an event of more than MaxSize bytes.
var ErrTooLarge = errors.New("the event is larger than 1 MiB; store the payload elsewhere and send a reference to it")

// Event is a view into the JSON of one event. Its methods return parts of Raw
// wherever they can, so neither Raw nor their results may be changed.
type Event struct {
	// Raw is the event's JSON object.
	Raw []byte

	values [indexedFields]span
}

// span is a range of Raw. The zero span stands for an absent field.
type span struct{ start, end uint32 }

// ID returns the id attribute, unescaped.
func (e Event) ID() []byte { return text(e.value(fieldID)) }

// Source returns the source attribute, unescaped.
func (e Event) Source() []byte { return text(e.value(fieldSource)) }

// Type returns the type attribute, unescaped.
func (e Event) Type() []byte { return text(e.value(fieldType)) }

// Subject returns the subject attribute, unescaped, or nil if it is absent or null.
func (e Event) Subject() []byte { return text(e.value(fieldSubject)) }

// Home returns the homeregion attribute, unescaped, or nil if it is absent or null.
func (e Event) Home() []byte { return text(e.value(fieldHome)) }

// Instant returns the time attribute in UTC, and whether there is one. Digits beyond
// nanoseconds are dropped. All of a leap second is the last nanosecond of its minute,
// so it stays in the day and the month in which it is written.
func (e *Event) Instant() (time.Time, bool) {
	t, ok := parseTimestamp(text(e.value(fieldTime)))
	if !ok {
		return time.Time{}, false
	}
	if t.second == 60 {
		t.second, t.nanos = 59, 999_999_999
	}
	return t.utc(), true
}

// SourceRow returns the sourcerow attribute, which numbers the rows of a file, or 0 if that is no number.
func (e Event) SourceRow() int64 {
	row, _ := strconv.ParseInt(string(e.Attribute("sourcerow")), 10, 64)
	return row
}

// Data returns the JSON of the data field, or nil if it is absent.
func (e Event) Data() []byte { return e.value(fieldData) }

// Attribute returns the JSON of any top-level field, or nil if it is absent.
func (e Event) Attribute(name string) []byte {
	w := walk(e.Raw)
	for w.next() {
		if string(w.name) == name {
			return e.Raw[w.value:w.end:w.end]
		}
	}
	return nil
}

func (e *Event) value(f field) []byte {
	s := e.values[f]
	if s.end == 0 {
		return nil
	}
	return e.Raw[s.start:s.end:s.end]
}
