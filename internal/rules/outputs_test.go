package rules

import (
	"bytes"
	"strings"
	"testing"
)

const priced = `windows:
  invoice:
    stream: usage
    where: data.input / 2 >= 0
    key: [subject, 'coalesce(data.model, "other")']
    time: data.ended
    calendar: {day: 17, unit: month, zone: America/Sao_Paulo}
    outputs:
      due: round(amount + graduated(tokens, [[1000, 0], [null, 0.002]]), 2)
      tax: round_even(due * 0.19, 2)
    aggregates:
      tokens: sum(data.input + data.output)
      amount: sum((data.input + data.output) * data.price)
      big: {of: count, where: data.input > 1000}
    thresholds: {quota: tokens > 1000000 || due > 50}
`

// pricedCanonical is what journals hold: it must load in every later release.
const pricedCanonical = `{"retention":"45d","dedup_window":"45d","windows":{"invoice":{"stream":"usage","where":"data.input / 2 >= 0",` +
	`"key":["subject","coalesce(data.model, \"other\")"],"time":"data.ended","calendar":{"unit":"month","zone":"America/Sao_Paulo","day":17},` +
	`"out_of_order":"1m","idle_after":"1m","aggregates":{"tokens":"sum(data.input + data.output)",` +
	`"amount":"sum((data.input + data.output) * data.price)","big":{"of":"count","where":"data.input > 1000"}},` +
	`"outputs":{"due":"round(amount + graduated(tokens, [[1000, 0], [null, 0.002]]), 2)","tax":"round_even(due * 0.19, 2)"},` +
	`"thresholds":{"quota":"tokens > 1000000 || due > 50"}}}}`

func TestAPricedWindowSurvivesEveryForm(t *testing.T) {
	r := parse(t, priced)
	loaded, err := Load(r.Record())
	if err != nil {
		t.Fatal(err)
	}
	text, err := r.YAML()
	if err != nil {
		t.Fatal(err)
	}
	for _, again := range []*Rules{r, loaded, parse(t, string(text)), parse(t, pricedCanonical)} {
		w := again.Windows["invoice"]
		if got := again.Canonical(); string(got) != pricedCanonical || w.Fingerprint != r.Windows["invoice"].Fingerprint {
			t.Errorf("got %s", got)
		}
		if got := strings.Join(w.Layout.Names, " "); got != "tokens amount big due tax" || w.Shape.FirstDay != 17 {
			t.Errorf("the values are %s, from day %d", got, w.Shape.FirstDay)
		}
	}
	first, unsaid := parse(t, strings.Replace(priced, "day: 17", "day: 1", 1)), parse(t, strings.Replace(priced, "day: 17, ", "", 1))
	if !bytes.Equal(first.Canonical(), unsaid.Canonical()) {
		t.Error("writing out the first day changes the rule")
	}
	if got := parse(t, strings.Replace(priced, "17, unit: month", "Sunday, unit: week", 1)).Windows["invoice"].Shape.FirstDay; got != 7 {
		t.Errorf("Sunday is day %d", got)
	}
}

func TestAPricedWindowThatCannotWorkIsRefusedWithItsLine(t *testing.T) {
	costly := strings.Repeat("least("+strings.Repeat("due, ", 700)+"1)|", 3)
	for _, c := range [][4]string{
		{"round(amount", "round(amont", "line 9", `the nearest is "amount"`},
		{"round(amount", "round(tax", "line 9", "no earlier output"},
		{"due * 0.19", "data.rate", "line 10", `"data" is no aggregate`},
		{"[[1000, 0],", "[[1000, 0], [10, 1],", "line 9", "out of order"},
		{"tax:", "big:", "line 10", "already the name"},
		{"tax:", "=tax:", "line 10", "cannot name an output"},
		{"of: count, ", "", "line 14", "of"},
		{"data.input > 1000", "data.input + 1", "line 14", "needs a condition"},
		{"sum(data.input + data.output)", "sum(data.input > 5)", "line 12", "needs a number"},
		{"sum(data.input + data.output)", "sum(data.input) + sum(data.output)", "line 12", "under `outputs`"},
		{"data.ended", "data.ended + 1", "line 6", "a time is needed"},
		{"|| due", "|| dues", "line 15", `the nearest is "due"`},
		{"tokens > 1000000 || due > 50", "tokens - 5", "line 15", "needs a condition"},
		{"day: 17", "day: 32", "line 7", "1 to 31"},
		{"unit: month", "unit: week", "line 7", "no day of the week"},
		{"unit: month", "unit: hour", "line 7", "no first day"},
		{"round_even(due * 0.19, 2)", strings.Replace(strings.Replace(strings.TrimSuffix(costly, "|"), "|", "\n      a: ", 1), "|", "\n      b: ", 1), "line 2", "estimated cost"},
	} {
		_, err := Parse("rules.yaml", []byte(strings.Replace(priced, c[0], c[1], 1)), Options{})
		if err == nil || !strings.Contains(err.Error(), c[2]+":") || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("%.40s: got %.300v, want %s and %s", c[1], err, c[2], c[3])
		}
	}
}

func TestWhatTheFirstReleaseCannotLoadNeedsTheSwitch(t *testing.T) {
	const window, counted = "windows: {w: {stream: s, ", "tumbling: 1m, aggregates: {n: count}"
	for text, want := range map[string]string{
		window + counted + ", where: data.a * 2 > 1, key: [data.a-b]}}":        "",
		window + "calendar: {unit: month, day: 1}, aggregates: {n: count}}}":   "",
		window + "calendar: {unit: month, day: 2}, aggregates: {n: count}}}":   "windows.w.calendar",
		window + "calendar: {unit: hour}, aggregates: {n: count}}}":            "windows.w.calendar",
		window + "calendar: {unit: quarter}, aggregates: {n: count}}}":         "windows.w.calendar",
		window + counted + ", where: data.a / 2 > 1}}":                         "windows.w.where",
		window + counted + ", key: [data.a + 1]}}":                             "windows.w.key",
		window + counted + ", time: data.at}}":                                 "windows.w.time",
		window + counted + ", thresholds: {many: n > 9}}}":                     "windows.w.thresholds",
		window + counted + ", outputs: {m: n}}}":                               "windows.w.outputs",
		window + "tumbling: 1m, aggregates: {n: sum(data.a + 1)}}}":            "windows.w.aggregates",
		window + "tumbling: 1m, aggregates: {n: {of: count, where: data.a}}}}": "windows.w.aggregates",

		"joins: {j: {within: 1m, left: {stream: s}, right: {stream: s, key: [abs(data.a)]}}}": "joins.j.right.key",
	} {
		if got := parse(t, text).NeedsSecond(); got != want {
			t.Errorf("%s: %q needs it, want %q", text, got, want)
		}
	}
}
