package event

import "time"

// Time is Instant as semantics 1 reads it: a leap second is the second after it.
// Stored hashes of twins and the envelopes of brokers' messages depend on that too.
func (e Event) Time() (time.Time, bool) {
	t, ok := parseTimestamp(text(e.value(fieldTime)))
	if !ok {
		return time.Time{}, false
	}
	return t.utc(), true
}

// TimeUnder returns the time attribute as the given semantics read it.
func (e *Event) TimeUnder(semantics uint64) (time.Time, bool) {
	if semantics == 1 {
		return e.Time()
	}
	return e.Instant()
}
