package decimal

import "math/big"

// Rounding says where a number goes that lies between two.
type Rounding int

// The ways to round.
const (
	HalfEven Rounding = iota
	HalfAwayFromZero
	Ceiling
	Floor
)

// quotientPlaces is how many decimals Div keeps.
const quotientPlaces = 18

// Div returns d / e with 18 decimals, half to even. e must not be 0.
func (d Number) Div(e Number) Number { return d.DivRound(e, quotientPlaces, HalfEven) }

// Round returns d with at most so many decimals.
func (d Number) Round(places int, how Rounding) Number {
	if d.scale <= places {
		return d
	}
	return d.DivRound(Number{small: 1}, places, how)
}

// DivRound returns d / e, rounded once. e must not be 0, and places not negative.
func (d Number) DivRound(e Number, places int, how Rounding) Number {
	if e.Sign() < 0 {
		d, e = d.Neg(), e.Neg()
	}
	dividend := new(big.Int).Mul(d.coefficient(), power(places+e.scale))
	divisor := new(big.Int).Mul(e.coefficient(), power(d.scale))
	floor, rest := new(big.Int).DivMod(dividend, divisor, new(big.Int))
	half := new(big.Int).Lsh(rest, 1).Cmp(divisor)
	var up bool
	switch how {
	case HalfEven:
		up = half > 0 || half == 0 && floor.Bit(0) == 1
	case HalfAwayFromZero:
		up = half > 0 || half == 0 && d.Sign() > 0
	case Ceiling:
		up = rest.Sign() > 0
	case Floor:
	}
	if up {
		floor.Add(floor, big.NewInt(1))
	}
	return of(floor, places)
}
