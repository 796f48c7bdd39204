package cli

import (
	"time"

	"replicator/internal/base/units"
)

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

func watermarkText(t *time.Time) string {
	if t == nil {
		return "not set yet"
	}
	return timeText(*t)
}

func formatSeconds(seconds float64) string {
	return units.FormatAge(time.Duration(seconds * float64(time.Second)))
}
