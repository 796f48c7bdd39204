package windowing

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func seeded(t *testing.T) *rand.Rand {
	const seed = 20240310
	t.Logf("seed %d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

func aggregateOf(t testing.TB, f Func, fields ...string) *Aggregate {
	t.Helper()
	a := &Aggregate{Func: f}
	for _, field := range fields {
		v, err := f.ParseJSON([]byte(field))
		if err != nil {
			t.Fatal(err)
		}
		a.Add(v, Time{})
	}
	return a
}

func encoded(v encoding.BinaryAppender) []byte {
	data, _ := v.AppendBinary(nil)
	return data
}

func plain(r *big.Rat) string {
	decimals, _ := r.FloatPrec()
	return r.FloatString(decimals)
}

func TestSumsAreExact(t *testing.T) {
	if got, _ := aggregateOf(t, Sum, strings.Fields(strings.Repeat("0.000078125 ", 1000))...).Result(); got != "0.078125" {
		t.Errorf("got %s", got)
	}
	if got, _ := aggregateOf(t, Sum, "9007199254740993", "1").Result(); got != "9007199254740994" {
		t.Errorf("got %s", got)
	}
}

func TestEachFunctionGivesItsResult(t *testing.T) {
	for _, c := range []struct {
		f            Func
		fields, want string
	}{
		{Avg, "1e-18 0", "0"}, {Avg, "3e-18 0", "0.000000000000000002"}, {Avg, "5e-18 0", "0.000000000000000002"},
		{Avg, "-1e-18 0", "0"}, {Avg, "-3e-18 0", "-0.000000000000000002"}, {Avg, "-5e-18 0", "-0.000000000000000002"},
		{Avg, "2 0 0 null", "0.666666666666666667"}, {Avg, "null", "none"}, {Min, "", "none"}, {Last, "null", "none"},
		{Sum, "null", "0"}, {Sum, `"1.50" "+.5" "007" -0.0 "\u0031"`, "10"}, {Sum, "0e999999", "0"},
		{Count, `null false {} ""`, "2"}, {Last, `"a" "007"`, "007"}, {Last, "1.50e1", "15"}, {Last, "true", "true"},
	} {
		got, ok := aggregateOf(t, c.f, strings.Fields(c.fields)...).Result()
		if !ok {
			got = "none"
		}
		if got != c.want {
			t.Errorf("function %d of %s = %s, want %s", c.f, c.fields, got, c.want)
		}
	}
}

func TestWhatCannotBeSummedIsRefusedInFewWords(t *testing.T) {
	for want, fields := range map[error][]string{
		ErrTooManyDigits: {"1e999999", "1e-999999", "1e64", "1e-65", "1e99999999999999999999", strings.Repeat("7", 1<<20)},
		ErrNotNumber:     {`"abc"`, `" "`, `"1,5"`, `"NaN"`, `"Inf"`, `"0x10"`, `"1e"`, `"."`, `"1_0"`, `"0e99999999999x"`, "true", "nan"},
		ErrNotSingle:     {"[1]", "{}"},
	} {
		for _, field := range fields {
			if _, err := Sum.ParseJSON([]byte(field)); !errors.Is(err, want) || len(err.Error()) > 120 {
				t.Errorf("%.40s: got %.200v, want %q", field, err, want)
			}
		}
	}
}

func randomNumber(r *rand.Rand) string {
	digits := func() string {
		text := make([]byte, 1+r.IntN([]int{2, 10, 20}[r.IntN(3)]))
		for i := range text {
			text[i] = "0001234567899999"[r.IntN(16)]
		}
		return string(text)
	}
	text := []string{"", "-"}[r.IntN(2)] + digits()
	if r.IntN(2) == 0 {
		text += "." + digits()
	}
	if r.IntN(4) == 0 {
		text += fmt.Sprintf("e%+d", r.IntN(61)-30)
	}
	return text
}

// halfEven picks the nearer of the two neighbours with 18 decimals.
func halfEven(x *big.Rat) *big.Rat {
	unit := big.NewRat(1, 1e18)
	scaled := new(big.Rat).Quo(x, unit)
	floor := new(big.Int).Div(scaled.Num(), scaled.Denom())
	if c := scaled.Sub(scaled, new(big.Rat).SetInt(floor)).Cmp(big.NewRat(1, 2)); c > 0 || c == 0 && floor.Bit(0) == 1 {
		floor.Add(floor, big.NewInt(1))
	}
	return unit.Mul(unit, new(big.Rat).SetInt(floor))
}

func TestAggregatesAgreeWithRationals(t *testing.T) {
	r := seeded(t)
	for range 3000 {
		var fields []string
		var least, most *big.Rat
		sum := new(big.Rat)
		for range 1 + r.IntN(6) {
			text := randomNumber(r)
			if len(fields) > 0 && r.IntN(4) == 0 {
				text = strings.TrimPrefix("-"+fields[len(fields)-1], "--")
			}
			x, _ := new(big.Rat).SetString(text)
			if least == nil || x.Cmp(least) < 0 {
				least = x
			}
			if most == nil || x.Cmp(most) > 0 {
				most = x
			}
			fields, sum = append(fields, text), sum.Add(sum, x)
		}
		mean := halfEven(new(big.Rat).Quo(sum, big.NewRat(int64(len(fields)), 1)))
		split := r.IntN(len(fields) + 1)
		for f, want := range map[Func]*big.Rat{Sum: sum, Min: least, Max: most, Avg: mean} {
			var merged Aggregate
			if err := merged.UnmarshalBinary(encoded(aggregateOf(t, f, fields[:split]...))); err != nil {
				t.Fatal(err)
			}
			merged.Merge(aggregateOf(t, f, fields[split:]...))
			if got, _ := merged.Result(); got != plain(want) {
				t.Fatalf("function %d of %v = %s, want %s", f, fields, got, plain(want))
			}
			if !bytes.Equal(encoded(&merged), encoded(aggregateOf(t, f, fields...))) {
				t.Fatalf("function %d of %v is stored differently when merged at %d", f, fields, split)
			}
		}
	}
}

func TestLastGoesByEventTime(t *testing.T) {
	a := Aggregate{Func: Last}
	for i, sec := range []int64{-9, -5, -5, -7} {
		v, _ := Last.ParseJSON([]byte(strconv.Itoa(i)))
		a.Add(v, Time{sec: sec})
		if err := a.UnmarshalBinary(encoded(&a)); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := a.Result(); got != "2" {
		t.Errorf("got %s", got)
	}
}

func TestDamagedAggregatesAreRefused(t *testing.T) {
	for f := Count; f <= Last; f++ {
		whole := encoded(aggregateOf(t, f, "-1234567890123456789012.5"))
		for n := range whole {
			if new(Aggregate).UnmarshalBinary(whole[:n]) == nil {
				t.Errorf("function %d: %d of %d bytes decode", f, n, len(whole))
			}
		}
	}
}
