package units

import "time"

// FormatAge writes a measured duration, no finer than a person cares about.
func FormatAge(d time.Duration) string {
	switch {
	case d >= time.Hour:
		return FormatDuration(d.Round(time.Minute))
	case d >= time.Second:
		return FormatDuration(d.Round(time.Second))
	}
	return FormatDuration(d.Round(time.Millisecond))
}
