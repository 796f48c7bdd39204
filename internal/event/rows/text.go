package rows

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// NormalizeName makes "Customer ID", "customer_id" and "CustomerID" one name.
func NormalizeName(name string) string {
	return strings.Map(func(r rune) rune {
		if IsBlank(r) || r == '_' || r == '-' || r == '.' {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(name))
}

// IsBlank reports whether r is white space. That includes the byte order marks inside
// concatenated files, the NULs that pad fixed-width exports, and DOS's end-of-file byte.
func IsBlank(r rune) bool {
	return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' || r == 0 || r == 0x1a
}

// Trim drops the blanks around a text.
func Trim(s string) string { return strings.TrimFunc(s, IsBlank) }

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// IsMissing reports whether s is a usual way to write that a number is missing. Among
// texts these are left alone: NA is also Namibia.
func IsMissing(s string) bool {
	if len(s) > 4 {
		return false
	}
	switch strings.ToLower(s) {
	case "", "na", "n/a", "#n/a", "null", "none", "nan", `\n`, "-":
		return true
	}
	return false
}
