package schema

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// Exact arithmetic writes a number out in full, so its size is limited. Every float64 fits.
const (
	maxDigits   = 400
	maxExponent = 400
)

// digits returns about how many digits n has when written out, and whether it is within the limits.
func digits(n json.Number) (int, bool) {
	at := strings.IndexAny(string(n), "eE")
	if at < 0 {
		return len(n), len(n) <= maxDigits
	}
	exponent, err := strconv.Atoi(string(n[at+1:]))
	return len(n) + max(exponent, -exponent), err == nil && len(n) <= maxDigits && -maxExponent <= exponent && exponent <= maxExponent
}

// vetNumbers finds the first number, by path, that is past the limits.
func vetNumbers(value any) *fault {
	switch value := value.(type) {
	case json.Number:
		if _, ok := digits(value); !ok {
			return &fault{text: fmt.Sprintf("the number %s has over %d characters or an exponent beyond ±%d, which a schema cannot check; write it as text", clip(string(value)), maxDigits, maxExponent)}
		}
	case []any:
		for i, item := range value {
			if f := vetNumbers(item); f != nil {
				return f.under(strconv.Itoa(i))
			}
		}
	case map[string]any:
		var first *fault
		for key, item := range value {
			if f := vetNumbers(item); f != nil && (first == nil || key < first.path[0]) {
				first = f.under(key)
			}
		}
		return first
	}
	return nil
}

func (f *fault) under(key string) *fault {
	f.path = slices.Insert(f.path, 0, key)
	return f
}

// decimal writes a number that came from decimal text, exactly and in one way.
func decimal(r *big.Rat) string {
	places, _ := r.FloatPrec()
	text := r.FloatString(places)
	if len(text) <= 40 {
		return text
	}
	sign, text := text[:strings.IndexAny(text, "0123456789")], strings.TrimPrefix(text, "-")
	all := strings.TrimLeft(strings.Replace(text, ".", "", 1), "0")
	significant := strings.TrimRight(all, "0")
	if short := significant + "e" + strconv.Itoa(len(all)-len(significant)-places); len(short) < len(text) {
		text = short
	}
	return sign + text
}
