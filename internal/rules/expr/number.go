package expr

import (
	"bytes"
	"cmp"
)

// number is a view of decimal text. Its value is 0.DIGITS times 10^point, where
// the digits are head then tail, with no zero at either end.
type number struct {
	sign       int
	head, tail []byte
	point      int64
}

// maxExponent is where exponents stop counting, far past any literal of a filter.
const maxExponent = 1e15

// parseNumber reads what the aggregates read: a JSON number, or one with a plus
// sign, leading zeros, a bare point or spaces around it.
func parseNumber(text []byte) (n number, ok bool) {
	n.sign, text = splitSign(bytes.TrimSpace(text))
	n.head, text = splitDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.tail, text = splitDigits(text[1:])
	}
	if n.digits() == 0 {
		return number{}, false
	}
	if len(text) > 0 {
		sign, rest := splitSign(text[1:])
		digits, rest := splitDigits(rest)
		if text[0]|0x20 != 'e' || len(digits) == 0 || len(rest) > 0 {
			return number{}, false
		}
		for _, digit := range digits {
			n.point = min(n.point*10+int64(digit-'0'), maxExponent)
		}
		n.point *= int64(sign)
	}
	n.head = bytes.TrimLeft(n.head, "0")
	n.point += int64(len(n.head))
	if len(n.head) == 0 {
		rest := bytes.TrimLeft(n.tail, "0")
		n.tail, n.point = rest, n.point-int64(len(n.tail)-len(rest))
	}
	n.tail = bytes.TrimRight(n.tail, "0")
	if len(n.tail) == 0 {
		n.head = bytes.TrimRight(n.head, "0")
	}
	if n.digits() == 0 {
		return number{}, true
	}
	return n, true
}

func splitSign(text []byte) (sign int, rest []byte) {
	switch {
	case len(text) > 0 && text[0] == '-':
		return -1, text[1:]
	case len(text) > 0 && text[0] == '+':
		return 1, text[1:]
	}
	return 1, text
}

func splitDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

func (n number) digits() int64 { return int64(len(n.head) + len(n.tail)) }

func (n number) digit(i int64) byte {
	switch {
	case i < 0 || i >= n.digits():
		return '0'
	case i < int64(len(n.head)):
		return n.head[i]
	}
	return n.tail[i-int64(len(n.head))]
}

func (n number) compare(m number) int {
	if n.sign != m.sign {
		return cmp.Compare(n.sign, m.sign)
	}
	order := cmp.Compare(n.point, m.point)
	for i := int64(0); order == 0 && i < max(n.digits(), m.digits()); i++ {
		order = cmp.Compare(n.digit(i), m.digit(i))
	}
	return order * n.sign
}

// within reports whether neither side of the point has more than so many digits.
func (n number) within(digits int64) bool { return n.point <= digits && n.digits()-n.point <= digits }

// append writes the number with no exponent. The caller has checked its length.
func (n number) append(dst []byte) []byte {
	if n.sign < 0 {
		dst = append(dst, '-')
	}
	for i := min(0, n.point-1); i < max(n.point, n.digits()); i++ {
		if i == n.point {
			dst = append(dst, '.')
		}
		dst = append(dst, n.digit(i))
	}
	return dst
}
