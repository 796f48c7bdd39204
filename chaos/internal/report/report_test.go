package report

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func render(t *testing.T, r *Report) string {
	t.Helper()
	var text strings.Builder
	if err := r.WriteHTML(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestPageDrawsLinesGapsAndFaultsToScale(t *testing.T) {
	chart := Chart{Title: "Backlog"}
	chart.Line("a").Add(0, 0)
	chart.Line("a").Add(5, 35)
	chart.Line("a").Skip()
	chart.Line("a").Add(10, 10)
	text := render(t, &Report{Passed: true, Seconds: 10, Charts: []Chart{chart, {Title: "Empty"}}, Faults: []Fault{{"cut", 2, 6}}})
	for _, want := range []string{`d="M0 100.00h0L50 12.50M100 75.00h0"`, `<rect x="20" width="40"`, `bottom: 100%">40<`, "peak 35", "Nothing was measured", "No promise broken"} {
		if !strings.Contains(text, want) {
			t.Errorf("the page lacks %s", want)
		}
	}
	if found := regexp.MustCompile(`NaN|Inf\b|ZgotmplZ|<script|src=|href=|url\(`).FindString(text); found != "" {
		t.Errorf("the page has %s", found)
	}
}

func TestAllTextIsEscaped(t *testing.T) {
	const odd = `"></title><em>`
	r := Report{
		Drill: odd, Summary: odd, Verdicts: []Verdict{{odd, broken, []string{odd}}}, Figures: []Figure{{odd, odd, 1, odd}},
		Faults: []Fault{{Label: odd}}, Timeline: []Entry{{0, odd}}, Charts: []Chart{{odd, odd, odd, []Series{{Name: odd, Points: []Point{{}}}}}},
	}
	if text := render(t, &r); strings.Contains(text, "<em>") || !strings.Contains(text, "&lt;em&gt;") {
		t.Error(text)
	}
}

func TestComparisonStandsBesideAndCanFail(t *testing.T) {
	r := Report{
		Verdicts: []Verdict{{Promise: "once", Outcome: "held"}}, Figures: []Figure{{"limit", "limit", 2, "MiB/s"}, {"p99", "p99", 3, "ms"}},
		Comparison: &Report{Verdicts: []Verdict{{Promise: "once", Outcome: broken}}, Figures: []Figure{{"p99", "p99", 9, "ms"}}},
	}
	if got, want := r.FigureTable()[1:], [][]string{{"limit", "2 MiB/s", "-"}, {"p99", "3 ms", "9 ms"}}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %q", got)
	}
	if !strings.Contains(render(t, &r), "Broken: once") {
		t.Error("the page hides the broken promise")
	}
}

func TestALongSeriesStaysSmallEvenAndKeepsItsPeak(t *testing.T) {
	var s Series
	for i := range 100_000 {
		s.Add(float64(i), map[int]float64{12_345: 7}[i])
	}
	if len(s.Points) > MaxPoints || s.peak() != 7 {
		t.Fatalf("%d points, with peak %v", len(s.Points), s.peak())
	}
	for i, p := range s.Points {
		if p.At != float64(128*i) {
			t.Fatalf("point %d is at %v", i, p.At)
		}
	}
}

func TestNumbersAreRoundedAndGrouped(t *testing.T) {
	for v, want := range map[float64]string{0: "0", 0.1 + 0.2: "0.3", 1.23456: "1.23", 99.99: "100", 1234.4: "1,234", 5e6: "5,000,000", -123456: "-123,456"} {
		if got := Number(v); got != want {
			t.Errorf("%v: got %s, want %s", v, got, want)
		}
	}
}
