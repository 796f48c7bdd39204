package windowing

import (
	"bytes"
	"cmp"
	"errors"
	"math/big"
	"strconv"
	"strings"

	"replicator/internal/base/codec"
)

// MaxDigits bounds a number's digits on each side of the point, once its
// exponent is written out. Sums have no limit.
const MaxDigits = 64

// averageDigits is how many decimals an average is rounded to, half to even.
const averageDigits = 18

// decimal is coefficient / 10^scale. The coefficient is small unless large is
// set; small ones stay below smallLimit, so that two can be added without a check.
type decimal struct {
	small int64
	large *big.Int // never changed
	scale int
}

const (
	smallLimit  = 1e18
	smallDigits = 18
)

func isSmall(n int64) bool { return -smallLimit < n && n < smallLimit }

// parseDecimal reads a JSON number, or one with a plus sign, leading zeros or a bare point.
func parseDecimal(text []byte) (decimal, error) {
	negative := len(text) > 0 && text[0] == '-'
	if negative || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	whole, text := splitDigits(text)
	if len(text) == 0 && len(whole) > 0 && len(whole) <= smallDigits {
		return decimal{small: smallOf(whole, negative)}, nil
	}
	var fraction []byte
	if len(text) > 0 && text[0] == '.' {
		fraction, text = splitDigits(text[1:])
	}
	if len(whole)+len(fraction) == 0 {
		return decimal{}, ErrNotNumber
	}
	var exponent int64
	if len(text) > 0 {
		// ParseInt saturates an exponent that is out of range, and does not check what follows it.
		var err error
		exponent, err = strconv.ParseInt(string(text[1:]), 10, 32)
		_, rest := splitDigits(bytes.TrimLeft(text[1:], "+-"))
		if text[0]|0x20 != 'e' || len(rest) > 0 || errors.Is(err, strconv.ErrSyntax) {
			return decimal{}, ErrNotNumber
		}
	}

	var buf [32]byte
	digits := bytes.TrimLeft(append(append(buf[:0], whole...), fraction...), "0")
	significant := bytes.TrimRight(digits, "0")
	if len(significant) == 0 {
		return decimal{}, nil
	}
	scale := int64(len(fraction)-(len(digits)-len(significant))) - exponent
	if scale > MaxDigits || int64(len(significant))-scale > MaxDigits {
		return decimal{}, ErrTooManyDigits
	}
	d := decimal{scale: int(scale)}
	if len(significant) > smallDigits {
		d.large, _ = new(big.Int).SetString(string(significant), 10)
		if negative {
			d.large.Neg(d.large)
		}
	} else {
		d.small = smallOf(significant, negative)
	}
	return d.rescaled(max(0, d.scale)), nil
}

func smallOf(digits []byte, negative bool) (n int64) {
	for _, digit := range digits {
		n = n*10 + int64(digit-'0')
	}
	if negative {
		return -n
	}
	return n
}

func splitDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

func (d decimal) coefficient() *big.Int {
	if d.large != nil {
		return d.large
	}
	return big.NewInt(d.small)
}

func power(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// rescaled returns the same number with a scale that is no smaller.
func (d decimal) rescaled(scale int) decimal {
	for d.scale < scale && d.large == nil && max(d.small, -d.small) < smallLimit/10 {
		d.small, d.scale = d.small*10, d.scale+1
	}
	if d.scale < scale {
		return decimal{large: new(big.Int).Mul(d.coefficient(), power(scale-d.scale)), scale: scale}
	}
	return d
}

func (d decimal) add(e decimal) decimal {
	if d.scale != e.scale {
		d, e = d.rescaled(e.scale), e.rescaled(d.scale)
	}
	if sum := d.small + e.small; d.large == nil && e.large == nil && isSmall(sum) {
		return decimal{small: sum, scale: d.scale}
	}
	// A sum that fits is small again, so its encoding does not depend on how it was added up.
	sum := new(big.Int).Add(d.coefficient(), e.coefficient())
	if sum.IsInt64() && isSmall(sum.Int64()) {
		return decimal{small: sum.Int64(), scale: d.scale}
	}
	return decimal{large: sum, scale: d.scale}
}

func (d decimal) compare(e decimal) int {
	d, e = d.rescaled(e.scale), e.rescaled(d.scale)
	if d.large == nil && e.large == nil {
		return cmp.Compare(d.small, e.small)
	}
	return d.coefficient().Cmp(e.coefficient())
}

// divided returns d/n, rounded half to even.
func (d decimal) divided(n uint64) decimal {
	divisor := new(big.Int).Mul(new(big.Int).SetUint64(n), power(d.scale))
	quotient, rest := new(big.Int).DivMod(new(big.Int).Mul(d.coefficient(), power(averageDigits)), divisor, new(big.Int))
	if half := rest.Lsh(rest, 1).Cmp(divisor); half > 0 || half == 0 && quotient.Bit(0) == 1 {
		quotient.Add(quotient, big.NewInt(1))
	}
	return decimal{large: quotient, scale: averageDigits}
}

// String writes no exponent and no trailing zeros.
func (d decimal) String() string {
	text := strconv.FormatInt(d.small, 10)
	if d.large != nil {
		text = d.large.String()
	}
	if d.scale == 0 {
		return text
	}
	digits := strings.TrimPrefix(text, "-")
	sign := text[:len(text)-len(digits)]
	digits = strings.Repeat("0", max(0, d.scale+1-len(digits))) + digits
	point := len(digits) - d.scale
	return strings.TrimSuffix(sign+digits[:point]+"."+strings.TrimRight(digits[point:], "0"), ".")
}

func (d decimal) write(w *codec.Writer) {
	w.Len(d.scale)
	w.Bool(d.large != nil)
	if d.large == nil {
		w.Int(d.small)
		return
	}
	w.Bool(d.large.Sign() < 0)
	w.Bytes(d.large.Bytes())
}

func readDecimal(r *codec.Reader) decimal {
	scale := r.Uint()
	if scale > MaxDigits {
		r.Fail()
		return decimal{}
	}
	if !r.Bool() {
		small := r.Int()
		if !isSmall(small) {
			r.Fail()
		}
		return decimal{small: small, scale: int(scale)}
	}
	negative, large := r.Bool(), new(big.Int)
	large.SetBytes(r.Bytes())
	if negative {
		large.Neg(large)
	}
	return decimal{large: large, scale: int(scale)}
}
