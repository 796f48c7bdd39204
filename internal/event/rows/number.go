package rows

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A number is a cell read both ways: with a decimal point and with a decimal
// comma. Each reading is a JSON number, or empty if the cell cannot mean one.
// No digit passes through a float.
type number struct {
	point, comma string
	currency     rune
	plain        bool // digits, with at most a sign, one point and an exponent
}

func (n number) valid() bool { return n.point != "" || n.comma != "" }

func (n number) ambiguous() bool { return n.point != "" && n.comma != "" && n.point != n.comma }

// only returns the reading of a number that is not ambiguous.
func (n number) only() string {
	if n.point != "" {
		return n.point
	}
	return n.comma
}

// IsNumber reports whether a cell is a number with either decimal mark.
func IsNumber(text string) bool { return parseNumber(text).valid() }

// Readings returns the JSON number that a cell means with a decimal point, and with a
// decimal comma. They are equal unless the cell is ambiguous, and empty if it is no number.
func Readings(text string) (point, comma string) {
	n := parseNumber(text)
	if n.ambiguous() {
		return n.point, n.comma
	}
	return n.only(), n.only()
}

const maxNumber = 100 // bytes

func parseNumber(s string) number {
	if s == "" || len(s) > maxNumber || s[0] < utf8.RuneSelf && unicode.IsLetter(rune(s[0])) && !strings.HasPrefix(s, "R$") {
		return number{}
	}
	if allDigits(s) {
		whole := stripZeros(s)
		return number{point: whole, comma: whole, plain: true}
	}
	// Most other numbers are like 12.5, where the point can only be a decimal one.
	if whole, fraction, _ := strings.Cut(s, "."); len(fraction) != 3 && allDigits(whole) && allDigits(fraction) && (whole[0] != '0' || len(whole) == 1) {
		return number{point: s, plain: true}
	}
	written := s
	s = strings.Map(asciiNumeral, s)
	var n number
	sign := ""
	if len(s) > 2 && s[0] == '(' && s[len(s)-1] == ')' {
		sign, s = "-", s[1:len(s)-1]
	}
	s = n.trimCurrency(s)
	switch {
	case sign != "" || s == "":
	case s[0] == '-':
		sign, s = "-", s[1:]
	case s[0] == '+':
		s = s[1:]
	case s[len(s)-1] == '-':
		sign, s = "-", s[:len(s)-1]
	}
	s = n.trimCurrency(s)
	exponent := ""
	if i := strings.IndexAny(s, "eE"); i > 0 {
		if _, err := strconv.ParseInt(s[i+1:], 10, 10); err != nil {
			return number{}
		}
		s, exponent = s[:i], s[i:]
	}
	if digits := ungroup(s, ".", ",", exponent == ""); digits != "" {
		n.point = sign + digits + exponent
	}
	if digits := ungroup(s, ",", ".", exponent == ""); digits != "" && !isIPv4(s) {
		n.comma = sign + digits + exponent
	}
	n.plain = n.point != "" && strings.Trim(written, "0123456789.eE+-") == "" && !strings.HasSuffix(written, "-")
	return n
}

func asciiNumeral(r rune) rune {
	switch r {
	case '−', '–':
		return '-'
	case '\u00a0', '\u202f', '\u2009':
		return ' '
	case '’':
		return '\''
	}
	if '！' <= r && r <= '～' { // full-width forms
		return r - '！' + '!'
	}
	return r
}

func (n *number) trimCurrency(s string) string {
	if n.currency != 0 {
		return s
	}
	if rest, ok := strings.CutPrefix(s, "R$"); ok {
		n.currency = 'R'
		return strings.TrimSpace(rest)
	}
	if r, size := utf8.DecodeRuneInString(s); unicode.Is(unicode.Sc, r) {
		n.currency = r
		return strings.TrimSpace(s[size:])
	}
	if r, size := utf8.DecodeLastRuneInString(s); unicode.Is(unicode.Sc, r) {
		n.currency = r
		return strings.TrimSpace(s[:len(s)-size])
	}
	return s
}

// ungroup writes s with a point and no thousands marks, or returns "".
func ungroup(s, decimal, thousands string, mayGroup bool) string {
	whole, fraction, _ := strings.Cut(s, decimal)
	if whole == "" && fraction == "" || fraction != "" && !allDigits(fraction) {
		return ""
	}
	if i := strings.IndexAny(whole, thousands+" '"); i >= 0 {
		if !mayGroup || i == 0 || i > 3 || whole[0] == '0' {
			return ""
		}
		groups := strings.Split(whole, whole[i:i+1])
		for j, group := range groups[1:] {
			lakh := len(group) == 2 && whole[i] == ',' && i <= 2 && j < len(groups)-2 // 12,34,567
			if len(group) != 3 && !lakh {
				return ""
			}
		}
		whole = strings.Join(groups, "")
	}
	if whole != "" && !allDigits(whole) {
		return ""
	}
	if fraction == "" {
		return stripZeros(whole)
	}
	return stripZeros(whole) + "." + fraction
}

func isIPv4(s string) bool {
	if strings.Count(s, ".") != 3 {
		return false
	}
	for part := range strings.SplitSeq(s, ".") {
		if _, err := strconv.ParseUint(part, 10, 8); err != nil {
			return false
		}
	}
	return true
}

func allDigits(s string) bool {
	for i := range len(s) {
		if !isDigit(s[i]) {
			return false
		}
	}
	return s != ""
}

func stripZeros(digits string) string {
	digits = strings.TrimLeft(digits, "0")
	if digits == "" {
		return "0"
	}
	return digits
}

// decompose splits a JSON number into its significant digits and the power of
// ten that they are multiplied by, so that equal values have equal parts.
func decompose(value string) (sign, digits string, power int) {
	if value[0] == '-' {
		sign, value = "-", value[1:]
	}
	if i := strings.IndexAny(value, "eE"); i >= 0 {
		power, _ = strconv.Atoi(value[i+1:])
		value = value[:i]
	}
	whole, fraction, _ := strings.Cut(value, ".")
	all := strings.TrimLeft(whole+fraction, "0")
	digits = strings.TrimRight(all, "0")
	if digits == "" {
		return "", "0", 0
	}
	return sign, digits, power - len(fraction) + len(all) - len(digits)
}
