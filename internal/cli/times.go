package cli

import (
	"errors"
	"strings"
	"time"
)

// timeFlag is a flag that takes an RFC 3339 time, or a date for its midnight in UTC.
type timeFlag time.Time

func (f *timeFlag) Type() string { return "time" }

func (f *timeFlag) String() string {
	if time.Time(*f).IsZero() {
		return ""
	}
	return timeText(time.Time(*f))
}

func (f *timeFlag) Set(text string) error {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, strings.ToUpper(text)); err == nil {
			*f = timeFlag(t)
			return nil
		}
	}
	return errors.New("not a time; write it like 2025-01-31T12:00:00Z, or 2025-01-31")
}

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

func watermarkText(t *time.Time) string {
	if t == nil {
		return "not set yet"
	}
	return timeText(*t)
}
