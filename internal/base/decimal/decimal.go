// Package decimal is exact arithmetic on decimal numbers. Nothing in it rounds unless it is told how.
package decimal

import (
	"bytes"
	"cmp"
	"errors"
	"math/big"
	"math/bits"
	"strconv"
	"strings"

	"replicator/internal/base/codec"
)

// MaxDigits bounds a number's digits on each side of the point, once its
// exponent is written out. Only Parse checks it.
const MaxDigits = 64

// The errors of Parse.
var (
	ErrNotNumber     = errors.New("is not a number")
	ErrTooManyDigits = errors.New("has more than 64 digits before or after the point")
)

// Number is coefficient / 10^scale. The zero Number is 0.
// The coefficient is small unless large is
// set; small ones stay below smallLimit, so that two can be added without a check.
type Number struct {
	small int64
	large *big.Int // never changed
	scale int
}

const (
	smallLimit  = 1e18
	smallDigits = 18
)

func isSmall(n int64) bool { return -smallLimit < n && n < smallLimit }

// Parse reads a JSON number, or one with a plus sign, leading zeros or a bare point.
func Parse(text []byte) (Number, error) {
	negative := len(text) > 0 && text[0] == '-'
	if negative || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	whole, text := splitDigits(text)
	if len(text) == 0 && len(whole) > 0 && len(whole) <= smallDigits {
		return Number{small: smallOf(whole, negative)}, nil
	}
	var fraction []byte
	if len(text) > 0 && text[0] == '.' {
		fraction, text = splitDigits(text[1:])
	}
	if len(whole)+len(fraction) == 0 {
		return Number{}, ErrNotNumber
	}
	var exponent int64
	if len(text) > 0 {
		// ParseInt saturates an exponent that is out of range, and does not check what follows it.
		var err error
		exponent, err = strconv.ParseInt(string(text[1:]), 10, 32)
		_, rest := splitDigits(bytes.TrimLeft(text[1:], "+-"))
		if text[0]|0x20 != 'e' || len(rest) > 0 || errors.Is(err, strconv.ErrSyntax) {
			return Number{}, ErrNotNumber
		}
	}

	var buf [32]byte
	digits := bytes.TrimLeft(append(append(buf[:0], whole...), fraction...), "0")
	significant := bytes.TrimRight(digits, "0")
	if len(significant) == 0 {
		return Number{}, nil
	}
	scale := int64(len(fraction)-(len(digits)-len(significant))) - exponent
	if scale > MaxDigits || int64(len(significant))-scale > MaxDigits {
		return Number{}, ErrTooManyDigits
	}
	d := Number{scale: int(scale)}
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

func (d Number) coefficient() *big.Int {
	if d.large != nil {
		return d.large
	}
	return big.NewInt(d.small)
}

func power(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// rescaled returns the same number with a scale that is no smaller.
func (d Number) rescaled(scale int) Number {
	for d.scale < scale && d.large == nil && max(d.small, -d.small) < smallLimit/10 {
		d.small, d.scale = d.small*10, d.scale+1
	}
	if d.scale < scale {
		return Number{large: new(big.Int).Mul(d.coefficient(), power(scale-d.scale)), scale: scale}
	}
	return d
}

// Add returns d + e.
func (d Number) Add(e Number) Number {
	if d.scale != e.scale {
		d, e = d.rescaled(e.scale), e.rescaled(d.scale)
	}
	if sum := d.small + e.small; d.large == nil && e.large == nil && isSmall(sum) {
		return Number{small: sum, scale: d.scale}
	}
	return of(new(big.Int).Add(d.coefficient(), e.coefficient()), d.scale)
}

// of makes a coefficient that fits small again, so that the encoding of a sum does not depend on how it was added up.
func of(coefficient *big.Int, scale int) Number {
	if coefficient.IsInt64() && isSmall(coefficient.Int64()) {
		return Number{small: coefficient.Int64(), scale: scale}
	}
	return Number{large: coefficient, scale: scale}
}

// Count returns n as a Number.
func Count(n uint64) Number { return of(new(big.Int).SetUint64(n), 0) }

// Neg returns -d.
func (d Number) Neg() Number {
	if d.large != nil {
		return Number{large: new(big.Int).Neg(d.large), scale: d.scale}
	}
	return Number{small: -d.small, scale: d.scale}
}

// Sub returns d - e.
func (d Number) Sub(e Number) Number { return d.Add(e.Neg()) }

// Mul returns d × e.
func (d Number) Mul(e Number) Number {
	high, low := bits.Mul64(uint64(max(d.small, -d.small)), uint64(max(e.small, -e.small)))
	if d.large == nil && e.large == nil && high == 0 && low < smallLimit {
		return Number{small: d.small * e.small, scale: d.scale + e.scale}
	}
	return of(new(big.Int).Mul(d.coefficient(), e.coefficient()), d.scale+e.scale)
}

// Sign returns -1, 0 or +1.
func (d Number) Sign() int {
	if d.large != nil {
		return d.large.Sign()
	}
	return cmp.Compare(d.small, 0)
}

// Compare returns -1, 0 or +1.
func (d Number) Compare(e Number) int {
	d, e = d.rescaled(e.scale), e.rescaled(d.scale)
	if d.large == nil && e.large == nil {
		return cmp.Compare(d.small, e.small)
	}
	return d.coefficient().Cmp(e.coefficient())
}

// String writes no exponent and no trailing zeros.
func (d Number) String() string {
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

// Write encodes a number of at most MaxDigits decimals.
func (d Number) Write(w *codec.Writer) {
	w.Len(d.scale)
	w.Bool(d.large != nil)
	if d.large == nil {
		w.Int(d.small)
		return
	}
	w.Bool(d.large.Sign() < 0)
	w.Bytes(d.large.Bytes())
}

// Read decodes what Write wrote.
func Read(r *codec.Reader) Number {
	scale := r.Uint()
	if scale > MaxDigits {
		r.Fail()
		return Number{}
	}
	if !r.Bool() {
		small := r.Int()
		if !isSmall(small) {
			r.Fail()
		}
		return Number{small: small, scale: int(scale)}
	}
	negative, large := r.Bool(), new(big.Int)
	large.SetBytes(r.Bytes())
	if negative {
		large.Neg(large)
	}
	return Number{large: large, scale: int(scale)}
}
