package decimal

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"replicator/internal/base/codec"
)

func plain(r *big.Rat) string {
	decimals, _ := r.FloatPrec()
	return r.FloatString(decimals)
}

func parse(t *testing.T, text string) Number {
	t.Helper()
	d, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%s %v", text, err)
	}
	return d
}

func TestRounding(t *testing.T) {
	// Each has the results at one decimal: half to even, half away from zero, ceiling and floor.
	for text, want := range map[string]string{
		"0.25": "0.2 0.3 0.3 0.2", "0.35": "0.4 0.4 0.4 0.3", "-0.25": "-0.2 -0.3 -0.2 -0.3", "-0.35": "-0.4 -0.4 -0.3 -0.4",
		"0.2500000000000000000001": "0.3 0.3 0.3 0.2", "-0.04": "0 0 0 -0.1", "9.95": "10 10 10 9.9", "7": "7 7 7 7", "0.5": "0.5 0.5 0.5 0.5",
	} {
		d := parse(t, text)
		if got := fmt.Sprint(d.Round(1, HalfEven), d.Round(1, HalfAwayFromZero), d.Round(1, Ceiling), d.Round(1, Floor)); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestArithmeticAgreesWithFractions(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	random := func() (Number, *big.Rat) {
		text := []string{"", "-"}[rng.IntN(2)]
		for range 1 + rng.IntN(22) {
			text += string("0123456789999"[rng.IntN(13)])
		}
		text += fmt.Sprint("e", rng.IntN(24)-20)
		r, _ := new(big.Rat).SetString(text)
		return parse(t, text), r
	}
	for range 5000 {
		a, x := random()
		b, y := random()
		got := fmt.Sprint(a.Add(b), a.Sub(b), a.Mul(b), a.Compare(b), a.Sign())
		want := fmt.Sprintf("%s %s %s %d %d", plain(new(big.Rat).Add(x, y)), plain(new(big.Rat).Sub(x, y)), plain(new(big.Rat).Mul(x, y)), x.Cmp(y), x.Sign())
		if got != want {
			t.Fatalf("%s and %s give %s, want %s", a, b, got, want)
		}
		if y.Sign() == 0 {
			continue
		}
		// FloatString rounds half away from zero.
		quotient, _ := new(big.Rat).SetString(new(big.Rat).Quo(x, y).FloatString(3))
		if got := a.DivRound(b, 3, HalfAwayFromZero).String(); got != plain(quotient) {
			t.Fatalf("%s / %s gives %s, want %s", a, b, got, plain(quotient))
		}
	}
}

func TestACoefficientThatCouldOverflowDoesNotDecode(t *testing.T) {
	var w codec.Writer
	Number{small: 1 << 62}.Write(&w)
	r := codec.NewReader(w)
	Read(r)
	if r.Close() == nil {
		t.Error("it decodes")
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{"0", "-1.50", "1e999999", ".5e-3", "999999999999999999", "1e63", "5."} {
		f.Add(text)
	}
	syntax := regexp.MustCompile(`^[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?(\d+))?$`)
	f.Fuzz(func(t *testing.T, text string) {
		d, err := Parse([]byte(text))
		m := syntax.FindStringSubmatch(text)
		if (m == nil) != errors.Is(err, ErrNotNumber) {
			t.Fatalf("%q: %v", text, err)
		}
		if m == nil || len(m[1]) > 3 {
			return
		}
		want, _ := new(big.Rat).SetString(text)
		whole, fraction, _ := strings.Cut(strings.TrimPrefix(plain(want), "-"), ".")
		if long := max(len(whole), len(fraction)) > MaxDigits; long != (err != nil) || !long && d.String() != plain(want) {
			t.Fatalf("%q = %v, %v", text, d, err)
		}
	})
}
