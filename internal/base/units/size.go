package units

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var sizeUnits = map[string]int64{
	"": 1, "b": 1,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40, "pib": 1 << 50,
	"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40, "pi": 1 << 50,
	"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "pb": 1e15,
}

var sizeText = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([A-Za-z]*)$`)

// ParseSize reads a number of bytes such as 4096, 50MiB or 1.5GB. MiB counts
// in powers of 1024 and MB in powers of 1000.
func ParseSize(text string) (int64, error) {
	trimmed := strings.TrimSpace(text)
	if strings.HasPrefix(trimmed, "-") {
		return 0, fmt.Errorf("the size %.64q is negative; write one like 50MiB", text)
	}
	part := sizeText.FindStringSubmatch(trimmed)
	if part == nil || len(text) > maxText || sizeUnits[strings.ToLower(part[2])] == 0 {
		return 0, fmt.Errorf("%.64q is not a size; write a number and a unit, like 512KiB, 50MiB or 200GiB", text)
	}
	unit := sizeUnits[strings.ToLower(part[2])]
	if name := part[2]; len(name) > 1 && name[0] < 'a' && name[len(name)-1] == 'b' {
		return 0, fmt.Errorf("%q could mean bits; sizes are in bytes, so write a capital B", text)
	}
	if unit == 1 && strings.Contains(part[1], ".") {
		return 0, fmt.Errorf("%q is not a whole number of bytes; add a unit, like 1.5MiB", text)
	}
	size := scale(part[1], unit)
	if !size.IsInt64() {
		return 0, fmt.Errorf("the size %q is too large; the most is 8191PiB", text)
	}
	return size.Int64(), nil
}

// FormatSize writes a number of bytes for people, to one decimal: 512B, 1.5KiB, 50MiB.
func FormatSize(bytes int64) string {
	if bytes < 1024 {
		return strconv.FormatInt(bytes, 10) + "B"
	}
	names := []string{"KiB", "MiB", "GiB", "TiB", "PiB"}
	value, i := float64(bytes)/1024, 0
	for ; value >= 1023.95 && i < len(names)-1; i++ {
		value /= 1024
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0") + names[i]
}
