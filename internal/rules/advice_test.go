package rules

import (
	"strings"
	"testing"
)

func TestFarWordsGetNoSuggestion(t *testing.T) {
	for _, text := range []string{
		"windows: {w: {calendar: {unit: decade}}}",
		"windows: {w: {offset: 1h}}",
		"windows: {w: {aggregates: {n: median(data.a)}}}",
		"windows: {w: {where: 'subject.lowerAscii() == \"a\"'}}",
		"joins: {j: {before: 1h}}",
		"streams: {s: {schema: {type: date}}}",
	} {
		if _, err := Parse("rules", []byte(text), Options{}); err == nil || strings.Contains(err.Error(), "nearest") || !strings.Contains(err.Error(), "(known") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAWindowThatOutlastsRetentionIsWarnedOf(t *testing.T) {
	yearly := "windows: {w: {stream: s, calendar: {unit: year}, aggregates: {n: count}}}"
	more := strings.Replace(yearly, "count", "count, q: sum(data.q)", 1)
	monthly := strings.NewReplacer("year", "month").Replace
	const long = "retention: 400d\n"
	for _, c := range []struct {
		old, next       string
		longer, partial bool
	}{
		{"{}", yearly, true, false},
		{yearly, more, true, true},
		{yearly, long + more, false, true},
		{long + yearly, yearly, true, false},
		{long + yearly, long + more, false, false},
		{monthly(yearly), monthly(more), false, false},
		{monthly(yearly), yearly, true, true},
		{yearly, monthly(yearly), false, true},
		{yearly, yearly, false, false},
		{yearly, "{}", false, false},
	} {
		_, warnings := Diff(parse(t, c.old), parse(t, c.next))
		all := strings.Join(warnings, "\n")
		if strings.Contains(all, "longer than retention") != c.longer || strings.Contains(all, "for an open window") != c.partial {
			t.Errorf("from %q to %q: %s", c.old, c.next, all)
		}
	}
}
