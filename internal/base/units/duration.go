// Package units reads and writes durations and sizes as users spell them in
// files, flags and queries. Parsing never passes through a float, and refuses
// what is negative or too large.
package units

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"
)

// maxText bounds the arithmetic that a hostile value can cause.
const maxText = 64

var durationUnits = map[string]time.Duration{
	"d": 24 * time.Hour, "h": time.Hour, "m": time.Minute, "s": time.Second,
	"ms": time.Millisecond, "us": time.Microsecond, "µs": time.Microsecond, "ns": time.Nanosecond,
}

var durationPart = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([a-zµ]+) *`)

// ParseDuration reads a duration such as 500ms, 72h, 7d or 1h30m. A day is 24 hours.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.TrimSpace(text)
	switch {
	case rest == "0":
		return 0, nil
	case strings.HasPrefix(rest, "-"):
		return 0, fmt.Errorf("the duration %.64q is negative; write one like 5s", text)
	}
	total := new(big.Int)
	for {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil || durationUnits[part[2]] == 0 || len(text) > maxText {
			return 0, fmt.Errorf("%.64q is not a duration; write a number and a unit, like 500ms, 5s, 1h30m or 7d", text)
		}
		total.Add(total, scale(part[1], int64(durationUnits[part[2]])))
		rest = rest[len(part[0]):]
		if rest == "" {
			break
		}
	}
	if !total.IsInt64() {
		return 0, fmt.Errorf("the duration %q is too long; the most is 106751d", text)
	}
	return time.Duration(total.Int64()), nil
}

// scale multiplies a well-formed decimal number by unit, rounding down.
func scale(number string, unit int64) *big.Int {
	r, _ := new(big.Rat).SetString(number)
	r.Mul(r, new(big.Rat).SetInt64(unit))
	return new(big.Int).Quo(r.Num(), r.Denom())
}

// FormatDuration writes d exactly, without the units that are zero: 7d, 1h30m, 1s500ms.
func FormatDuration(d time.Duration) string {
	if d == 0 {
		return "0s"
	}
	var b strings.Builder
	left := uint64(d)
	if d < 0 {
		b.WriteByte('-')
		left = -left
	}
	for _, name := range []string{"d", "h", "m", "s", "ms", "us", "ns"} {
		if unit := uint64(durationUnits[name]); left >= unit {
			fmt.Fprintf(&b, "%d%s", left/unit, name)
			left %= unit
		}
	}
	return b.String()
}
