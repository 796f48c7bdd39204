package expr

import (
	"strings"
	"testing"
)

func TestAFormulaGivesAnExactValueOrAReason(t *testing.T) {
	e := eventWith(t, usage)
	const tiers = "[[100, 0], [1000.5, 0.02], [null, data.tenth]]"
	for source, want := range map[string]string{
		"data.big * data.tenth": "900719925474099.3", "(data.cell + data.nine) * 2": "39", "data.nine - data.cell": "-1.5", "+data.x": "not CEL",
		"1 / 3": "0.333333333333333333", "2 / 3": "0.666666666666666667", "1 / 8": "0.125", "-1 / 2e18": "0", "3 / 2e18": "0.000000000000000002",
		"round(2.665, 2)": "2.67", "round(-2.665, 2)": "-2.67", "round_even(2.665, 2)": "2.66", "round(data.cell, 0)": "11", "round(2.5, 4)": "2.5",
		"ceil(-0.5)": "0", "ceil(0.001)": "1", "floor(-0.5)": "-1", "abs(-data.tenth)": "0.1", "data.tenth.abs()": "0.1",
		"least(data.nine, data.cell, 9.5)": "9", "greatest(data.nine, data.cell, -20)": "10.5",

		"coalesce(data.none, data.nil, data.empty, .50)": "0.5", "coalesce(data.none * 2, 7)": "7", "coalesce(data.none, data.nil)": "",
		`coalesce(data.text, "x")`: `"a\"}é"`, "coalesce(round(data.none, 2), 0)": "0", `data.on ? "yes" : 0`: `"yes"`,

		"graduated(100, " + tiers + ")": "0", "graduated(101, " + tiers + ")": "0.02", "graduated(1000.5, " + tiers + ")": "18.01",
		"graduated(1010.5, " + tiers + ")": "19.01", "graduated(-5, [[10, 2], [null, 1]])": "-10", "graduated(3, [[null, 2]])": "6",
		"volume(100, " + tiers + ")": "0", "volume(101, " + tiers + ")": "2.02", "volume(1001, " + tiers + ")": "100.1",
		"package(0, 1000, 5)": "0", "package(1000, 1000, 5)": "5", "package(1000.000000000000000000001, 1000, 5)": "10",
		"'é package(' == 'é package(' ?\n package (package(3, 2, 1), 1, 4) : 0": "8", `true ? "package(" : package(1, 1, 1)`: `"package("`,

		"data.none + 1": "absent-operand", "data.empty * 2": "absent-operand", "least(1, data.nil)": "absent-operand",
		"data.plan * 2": "expression-needs-number", "coalesce(data.none + data.plan, 0)": "expression-needs-number",
		"1 / (data.nine - 9)": "division-by-zero", "coalesce(1 / (data.nine - 9), 0)": "division-by-zero",
		"package(1, data.nine - 9, 1)": "empty-package", "1e-60 * 1e-60": "expression-needs-number",
	} {
		x, err := Scope{}.Parse(source, AnyValue)
		if err != nil {
			if want != "not CEL" {
				t.Errorf("%s: %v", source, err)
			}
			continue
		}
		stored, err := Scope{Stored: true}.Parse(x.String(), AnyValue)
		if err != nil {
			t.Fatal(err)
		}
		got, why := stored.JSON(new(OfEvent(e, "eu", 2)), "total")
		if why != nil && strings.HasPrefix(why.Error(), "total ") {
			got = []byte(why.Code)
		}
		if string(got) != want {
			t.Errorf("%s gives %s, want %s", source, got, want)
		}
	}
}

func TestAFormulaThatCannotWorkIsRefused(t *testing.T) {
	for source, want := range map[string]string{
		"data.a / 0": "divides by 0", "data.a / 0.0": "divides by 0", "package(data.a, -1, 5)": "above 0", "package(data.a, 5)": "number of arguments",
		"round(data.a)": "number of arguments", "round(data.a, data.b)": "whole number", "round(data.a, -1)": "whole number", "round(data.a, 65)": "0 to 64",
		"least(data.a)": "two arguments", `least(data.a, "x")`: "needs a number", "data.a > 1": "needs a number", "rund(data.a, 2)": `"round"`,
		"graduated(data.a, [[1000, 0], [100, 1], [null, 2]])": "100 must be above 1000", "volume(data.a, [[0, 1], [null, 2]])": "above 0",
		"graduated(data.a, [[1000, 0]])": "the last has null", "graduated(data.a, [[null, 0], [null, 1]])": "the last has null",
		"graduated(data.a, [])": "tiers are", "graduated(data.a, data.tiers)": "tiers are", "graduated(data.a, [1000, 0])": "tiers are",
		"volume(data.a, [[data.b, 1], [null, 2]])": "tiers are", `volume(data.a, [[null, "x"]])`: "needs a number",
		"round(data.a": "in quotes", "price.unit * 2": "has no fields", "event-type": `data["event-type"]`, "data.unit price": "not a path",
	} {
		if _, err := (Scope{}).Parse(source, Number); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func TestANameWithASignInItStaysAPath(t *testing.T) {
	for source, isPath := range map[string]bool{
		"data.unit-price": true, `data["a*b"]`: true, "data.a-1": true, "data.a - 1": false, "data.a-data.b": false, "data.a*2": false,
	} {
		for _, scope := range []Scope{{}, {Stored: true}} {
			if x, err := scope.Parse(source, Number); err != nil || (x.Path() != nil) != isPath {
				t.Errorf("%s: got %v, %v", source, x, err)
			}
		}
	}
}

func TestAllExpressionsOnAnEventShareOneLimit(t *testing.T) {
	in := OfEvent(eventWith(t, `{"n":1,"ballast":"`+strings.Repeat("x", 900_000)+`"}`), "eu", 2)
	x := keyOf(t, "data.n + data.n")[0]
	for range 9 {
		if _, why := x.JSON(&in, "n"); why != nil {
			t.Fatal(why)
		}
	}
	if _, why := x.JSON(&in, "n"); why == nil || why.Code != "expression-too-costly" {
		t.Errorf("got %v", why)
	}
}
