package rules

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"replicator/internal/rules/expr"
)

func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(strings.ReplaceAll(format, "#", fmt.Sprint(i)))
	}
	return text.String()
}

func filtered(count int, filter string) string {
	return "windows:\n" + numbered(count, "  w#: {stream: s, tumbling: 1m, aggregates: {n: count}, where: '"+filter+"'}\n")
}

func withPatterns(count int, pattern string) string {
	return "streams:\n" + numbered(count, "  s#: {schema: {pattern: '"+pattern+"'}}\n")
}

func TestADocumentHasOneBudget(t *testing.T) {
	wide := func(n int) string { return `subject.matches(r"(?i)` + strings.Repeat(`[B-\x{1e942}]`, n) + `")` }
	repeats := strings.Repeat("a{1000}", 40)
	for name, c := range map[string]struct {
		text string
		fits bool
	}{
		"a filter of wide ranges":   {filtered(1, wide(300)), false},
		"written as characters":     {filtered(1, `subject.matches("(?si:`+strings.Repeat("[B-\U0001e942]", 300)+`)")`), false},
		"filters that add up":       {filtered(100, wide(1)), false},
		"a schema of wide ranges":   {withPatterns(1, "(?i)"+strings.Repeat(`[B-\uffff]`, 300)), false},
		"schemas with repeats":      {withPatterns(100, repeats), false},
		"repeats of a large class":  {withPatterns(100, `^\pL{900}$`), false},
		"schemas alone":             {withPatterns(5, repeats), true},
		"filters alone":             {filtered(10, wide(1)), true},
		"schemas and filters":       {withPatterns(5, repeats) + filtered(10, wide(1)), false},
		"a thousand plain patterns": {withPatterns(1000, `^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`) + filtered(100, `subject.matches("(?i)^eu-[a-z]+")`), true},
	} {
		_, err := Parse("rules", []byte(c.text), Options{})
		if (err == nil) != c.fits || err != nil && !strings.Contains(err.Error(), expr.ErrSpent.Error()) {
			t.Errorf("%s: %.300v", name, err)
		}
	}
}

func TestAcceptedRulesLoadWhateverTheyCost(t *testing.T) {
	text := []byte(withPatterns(7, strings.Repeat("a{1000}", 40)))
	if _, err := Parse("rules", text, Options{}); err == nil {
		t.Fatal("the rules are within the budget")
	}
	r, err := Parse("rules", text, Options{InForce: true})
	if err == nil {
		_, err = Load(r.Record())
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestPatternsInEventsAreNotKept(t *testing.T) {
	s := parse(t, `streams: {s: {schema: {$schema: "http://json-schema.org/draft-07/schema#", format: regex}}}`).Streams["s"].Schema
	for data, fits := range map[string]bool{`"^a+\\pL"`: true, `"(?i)[a-z]"`: true, `"("`: false, `"(?i)[B-\\x{1e942}]"`: false} {
		if err := s.Check([]byte(data)); (err == nil) != fits {
			t.Errorf("%s: %v", data, err)
		}
	}
	i := 0
	check := func() { i++; _ = s.Check(fmt.Appendf(nil, `"%d%s"`, i, strings.Repeat("a{1000}", 10))) }
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	for range 100 {
		check()
	}
	runtime.GC()
	runtime.ReadMemStats(&after)
	if after.HeapAlloc > before.HeapAlloc+8<<20 {
		t.Errorf("the schema keeps %d bytes", after.HeapAlloc-before.HeapAlloc)
	}
	runtime.KeepAlive(s)
}
