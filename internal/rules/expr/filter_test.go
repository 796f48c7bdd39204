package expr

import (
	"strconv"
	"strings"
	"testing"
)

func parseFilter(source string) (*Expression, error) { return Scope{}.Parse(source, Condition) }

func TestAFilterMatchesOrSaysWhyItHasNoAnswer(t *testing.T) {
	e := eventWith(t, usage)
	for want, sources := range map[string][]string{
		"true": {
			`data.plan != "free"`, `data.none != "free"`, `data.none.x == null`, `!(data.none in ["free"])`, `has(data.plan) && !has(data.nil)`,
			`data.big == 9007199254740993`, `data.big > 9007199254740992.5`, `data.big == 9007199254740993.0`, `data.huge > 1e60`,
			`data.tenth + 0.2 == 0.3`, `data.tenth * 3 - .3 == 0`, `-data.tenth == -0.1`, `data.tenth < 0.10000000000000000001`,
			"'é😀' != ''\n  && data.items[1].price == - 0.5", `data.cell == 10.5`, `data.nine < data.cell`, `data.flag`, `data.flag == true`,
			`int(data.cell) == 10 && double(data.cell) > 10.4`, `string(data.round) == "17850"`, `data["a.b"] == 1u`, `data.plan < "q"`,
			`type == "llm.request" && originregion == "eu" && tenant == "t1"`, `subject.startsWith("ac") && subject.endsWith("me")`,
			`data.text.contains("é") && size(data.text) == 4`, `subject.matches("^a.*e$")`, `"y" in data.tags && "plan" in data`,
			`data.tags.size() == 2 && size(data.items[1]) == 2`, `data.items.exists(i, i.price < 0)`, `data.tags.all(t, t in ["x", "y"])`,
			`["b", "a"].exists(p, subject.startsWith(p))`, `time < timestamp("2026-01-01T00:00:00Z")`, `time == "2025-12-31T23:00:00Z"`,
			`data.none > 1 || data.on`, `data.on ? true : data.none > 1`,
		},
		"false": {
			`data.none == "free"`, `data.big == 9007199254740992`, `data.cell == "10.5"`, `data.plan == 5`, `data.none == false`, `"pro" in data`,
			`data.none > 1 && !data.on`, `has(data.none) && data.none > 1`, `data.items.all(i, i.price > 0)`, `data.plan in []`,
		},
		"have no order":       {`data.none > 1`, `data.plan > 1`, `data.none > 1 || !data.on`, `data.items.all(i, i.of.x > "")`},
		"needs true or false": {`data.none`, `!data.plan`, `data.big ? true : false`},
		"needs a number":      {`data.huge + 1 > 0`, `data.none + 1 > 0`, `int(data.plan) == 0`},
		"division-by-zero":    {`1 / (data.tenth - 0.1) > 0`},
		"needs text":          {`data.none.startsWith("a")`},
		"needs a list":        {`"x" in data.none`, `size(data.big) > 0`},
		"needs a single":      {`data.tags == data.items`},
		"needs a time":        {`timestamp(data.plan) < time`},
	} {
		for _, source := range sources {
			f, err := parseFilter(source)
			if err != nil {
				t.Errorf("%s: %v", source, err)
				continue
			}
			matches, why := (&Selector{Where: f}).Matches(e, "eu", 2)
			if why == nil && strconv.FormatBool(matches) != want || why != nil && (len(want) <= 5 || !strings.Contains(why.Key(), want)) {
				t.Errorf("%s: got %v, %v; want %s", source, matches, why, want)
			}
		}
	}
}

func TestFiltersThatCannotWorkAreRefusedWithTheirCause(t *testing.T) {
	for source, want := range map[string]string{
		``: "empty", `data.plan = "free"`: "not CEL", `data.plan != free`: "no quotes", `data.plan in [free]`: "no quotes",
		`data.plan != “free”`: "straight quotes", "data.a\u00a0> 1": "plain spaces", `data.preço > 1`: "brackets",
		`subject`: "needs a condition", `data.a + 1`: "needs a condition", `data.a % 2 > 1`: "has no %", `1 < data.a < 3`: "0 < x",
		`subject.startswith("a")`: `"startsWith"`, `time.getHours("Asia/Tokyo") > 1`: "no function", `time > "yesterday"`: "RFC 3339",
		`dta.plan == 1`: "no fields", `data[subject] == 1`: "brackets", `{"a": 1} == data`: "map", `data == [1]`: "can only follow",
		`data.a > null`: "no order", `size() > 0`: "number of arguments", `data.a > 1e300`: "64 digits", `has(1)`: "takes a path",
		`subject.matches(data.a)`: "in quotes", `subject.matches("(?=a)")`: "RE2", `subject.matches("\\pL")`: "Unicode",
		`data.a.all(x, data.a.all(y, x == y))`: "nested", `subject.matches("a{1000}b{1000}c{1000}")`: "estimated cost",
		strings.Repeat("data.a == 1 || ", 600) + "true":                "estimated cost",
		strings.Repeat("(", 5000) + "true" + strings.Repeat(")", 5000): "not CEL",
	} {
		if _, err := parseFilter(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", source, err, want)
		}
	}
}

func TestWorkOnOneEventIsBounded(t *testing.T) {
	e := eventWith(t, `{"a":[`+strings.Repeat("1,", 200_000)+`1]}`)
	f, err := parseFilter(`data.a.all(x, x in data.a) || true`)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := (&Selector{Where: f}).Matches(e, "eu", 2); err == nil || err.Error() != "the filter takes too many steps on this event" {
		t.Errorf("got %v", err)
	}
}

// FuzzFilter checks that a filter which is accepted loads again, and gives the same answer.
func FuzzFilter(f *testing.F) {
	f.Add(`data.items.exists(i, -i.price * 2.5 >= int(data.cell)) ? size(subject) in [1] : has(data.tags[0])`)
	e := eventWith(f, usage)
	f.Fuzz(func(t *testing.T, source string) {
		parsed, err := parseFilter(source)
		if err != nil {
			return
		}
		loaded, err := Scope{Stored: true}.Parse(parsed.String(), Condition)
		if err != nil {
			t.Fatal(err)
		}
		a, errA := (&Selector{Where: parsed}).Matches(e, "eu", 2)
		if b, errB := (&Selector{Where: loaded}).Matches(e, "eu", 2); a != b || (errA == nil) != (errB == nil) {
			t.Fatalf("%v, %v and then %v, %v", a, errA, b, errB)
		}
	})
}
