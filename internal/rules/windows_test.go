package rules

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/windowing"
)

const billing = `windows:
  usage:
    stream: usage
    types: [llm.request]
    where: data.plan != "free"
    key: [subject, data.model]
    tumbling: 1m
    out_of_order: 0s
    lateness: 0s
    aggregates:
      requests: count
      in: sum(data['in.tokens'])
      Last: latest(data.model)
  invoice: {stream: usage, key: [], calendar: {unit: month, zone: America/Sao_Paulo}, aggregates: {n: count}}
  recent: {stream: usage, sliding: {size: 5m, slide: 1m}, aggregates: {n: count(data.a)}}
  visits: {stream: usage, session: 30m, aggregates: {n: distinct(source)}}
joins:
  clicks:
    left: {stream: ads, types: [ad.shown], key: [data.bid]}
    right: {stream: ads, where: data.paid, key: data.bid}
    within: 7d
`

// billingCanonical is what journals hold: it must load in every later release.
const billingCanonical = `{"retention":"45d","dedup_window":"45d","windows":{` +
	`"invoice":{"stream":"usage","key":[],"calendar":{"unit":"month","zone":"America/Sao_Paulo"},"out_of_order":"1m","idle_after":"1m","aggregates":{"n":"count"}},` +
	`"recent":{"stream":"usage","key":["subject"],"sliding":{"size":"5m","slide":"1m"},"out_of_order":"1m","idle_after":"1m","aggregates":{"n":"count(data.a)"}},` +
	`"usage":{"stream":"usage","types":["llm.request"],"where":"data.plan != \"free\"","key":["subject","data.model"],"tumbling":"1m",` +
	`"out_of_order":"0s","idle_after":"1m","lateness":"0s","aggregates":{"requests":"count","in":"sum(data[\"in.tokens\"])","Last":"latest(data.model)"}},` +
	`"visits":{"stream":"usage","key":["subject"],"session":"30m","out_of_order":"1m","idle_after":"1m","aggregates":{"n":"distinct(source)"}}},` +
	`"joins":{"clicks":{"left":{"stream":"ads","types":["ad.shown"],"key":["data.bid"]},"right":{"stream":"ads","where":"data.paid","key":["data.bid"]},` +
	`"within":"7d","out_of_order":"1m","idle_after":"1m"}}}`

func TestWindowsAndJoinsSurviveEveryForm(t *testing.T) {
	r := parse(t, billing)
	if got := DocumentOf(r.Record()); string(got) != billingCanonical {
		t.Fatalf("got %s", got)
	}
	text, err := r.YAML()
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := Load(r.Record())
	if err != nil {
		t.Fatal(err)
	}
	for form, again := range map[string]*Rules{"record": loaded, "YAML": parse(t, string(text)), "JSON": parse(t, billingCanonical)} {
		if !reflect.DeepEqual(again, r) {
			t.Errorf("from the %s: %s", form, again.Canonical())
		}
	}
	usage := loaded.Windows["usage"]
	if usage.Aggregates[2].Func != windowing.Last || usage.Shape.Slide != time.Minute || loaded.Joins["clicks"].Timing.Lateness != windowing.Unlimited {
		t.Errorf("got %+v", usage)
	}
}

func TestPathsWithBracketsNeedNoQuotes(t *testing.T) {
	for _, key := range []string{
		`[subject, data["a.b"], data.items[0].id]`, `[subject, 'data["a.b"]', "data.items[0].id"]`,
		"\n      - subject\n      - data[\"a.b\"]\n      - data.items[0].id",
	} {
		r := parse(t, strings.Replace(billing, "[subject, data.model]", key, 1))
		if got := fmt.Sprint(r.Windows["usage"].Input.Key); got != `[subject data["a.b"] data.items[0].id]` {
			t.Errorf("%s: got %s", key, got)
		}
	}
	r := parse(t, strings.Replace(billing, "{n: count}", `{n: sum(data['a.b']), m: max(data.c[0])}`, 1))
	if got := r.Windows["invoice"].document().Aggregates.String(); got != `[n: sum(data["a.b"]), m: max(data.c[0])]` {
		t.Errorf("got %s", got)
	}
}

func TestZoneDataTravelsInTheRecord(t *testing.T) {
	elsewhere, odd := parse(t, billing), windowing.NewZone(time.FixedZone("", 5))
	elsewhere.Windows["invoice"].Shape.Zone = odd
	record := bytes.Replace(elsewhere.Record(), []byte("Sao_Paulo"), []byte("Not_Known_Here"), 1)
	if loaded, err := Load(record); err != nil || !reflect.DeepEqual(loaded.Windows["invoice"].Shape.Zone, odd) {
		t.Errorf("the record's zone was not used: %v", err)
	}
	for _, damaged := range [][]byte{DocumentOf(record), record[:len(record)-1], append(slices.Clone(record), 0)} {
		if _, err := Load(damaged); err == nil {
			t.Errorf("%d bytes load, of %d", len(damaged), len(record))
		}
	}
	for change, kept := range map[string]bool{"idle_after: 5s, key: []": true, "key: [source]": false} {
		next := parse(t, strings.Replace(billing, "key: []", change, 1))
		next.KeepZones(elsewhere)
		if (next.Windows["invoice"].Shape.Zone == odd) != kept {
			t.Errorf("%s: want kept = %v", change, kept)
		}
	}
	if r := parse(t, orders); !bytes.Equal(r.Record(), r.Canonical()) {
		t.Error("a record with no calendar is not the canonical form")
	}
}

func TestWindowsAndJoinsThatCannotWorkAreRefusedWithTheirLine(t *testing.T) {
	for _, c := range [][3]string{
		{"tumbling: 1m", "tumblng: 1m", `"tumbling"`},
		{"tumbling: 1m", "", "no shape"},
		{"tumbling: 1m", "tumbling: 1m\n    session: 1m", "keep one"},
		{"tumbling: 1m", "tumbling: 1500us", "whole number"},
		{"tumbling: 1m", "tumbling: 0s", "too short"},
		{"tumbling: 1m", "tumbling: 46d", "retention is 45d"},
		{"lateness: 0s", "lateness: 45d", "45d1m or more"},
		{"windows:", "dedup_window: 2m\nwindows:", "dedup_window is 2m"},
		{"within: 7d", "within: 100000d", "too long"},
		{"slide: 1m", "slide: 6m", "above the size"},
		{"size: 5m, slide: 1m", "size: 365d, slide: 1ms", "31536000000 windows"},
		{"size: 5m", "size: 5m1ms", "multiple of the slide"},
		{"{n: count}", "{}", "no aggregates"},
		{"{n: count}", "{n: sum}", "needs a path"},
		{"{n: count}", "{n: summ(data.a)}", `nearest is "sum"`},
		{"{n: count}", "{n: sum(data.a)*2}", "does not end"},
		{"{n: count}", "{=n: count}", "cannot name"},
		{"stream: usage", "stream: window.recent", "derived"},
		{"[llm.request]", "[]", "no type"},
		{`!= "free"`, "!= free", "no quotes"},
		{`data.plan != "free"`, "!data.free || data.paid", "quote"},
		{`data.plan != "free"`, "! data.free", "quote"},
		{`data.plan != "free"`, `"x" in data.tags`, "quote"},
		{"data.model]", "subject]", "twice"},
		{"key: data.bid", "key: [data.bid, subject]", "as many"},
		{"key: data.bid", "key: []", "every other"},
		{"unit: month", "unit: monthly", `nearest is "month"`},
		{"Sao_Paulo", "Sao Paolo", "unknown zone"},
		{"America/Sao_Paulo", "utc", `nearest is "UTC"`},
		{"America/Sao_Paulo", "Local", "differs between regions"},
		{"America/Sao_Paulo", "localtime", "unknown zone"},
		{"visits:", strings.Repeat("v", 57) + ":", "56 characters"},
		{"clicks:", "usage:", "rename one"},
		{"joins:", manyWindows(maxRules) + "joins:", "at most 100"},
	} {
		_, err := Parse("rules.yaml", []byte(strings.Replace(billing, c[0], c[1], 1)), Options{})
		if err == nil || !strings.Contains(err.Error(), c[2]) || !strings.Contains(err.Error(), "rules.yaml line ") {
			t.Errorf("%.40s: got %v, want %q", c[1], err, c[2])
		}
	}
}

func manyWindows(n int) (text string) {
	for i := range n {
		text += fmt.Sprintf("  w%d: {stream: s, tumbling: 1m, aggregates: {n: count}}\n", i)
	}
	return text
}

func TestADiffListsChangesToWindowsAndJoins(t *testing.T) {
	old := parse(t, billing)
	for _, c := range [][4]string{
		{"tumbling: 1m", "sliding: {size: 60s, slide: 1m}", "", ""},
		{"out_of_order: 0s", "out_of_order: 5s", "~ windows.usage.out_of_order: 0s -> 5s", ""},
		{"lateness: 0s", "", "- windows.usage.lateness: 0s", "computed again"},
		{"key: []", "key: [model]", "~ windows.invoice.key: [] -> [model]", "write data.model"},
		{"count(data.a)", "count", "~ windows.recent.aggregates: [n: count(data.a)] -> [n: count]", "computed again"},
		{"within: 7d", "within: 0s", "~ joins.clicks.within: 7d -> 0s", "computed again"},
		{"  visits:", "#", "- windows.visits.session: 30m", "loses its results"},
	} {
		changes, warnings := Diff(old, parse(t, strings.Replace(billing, c[0], c[1], 1)))
		if (changes == nil) != (c[2] == "") || c[2] != "" && !slices.Contains(changes, c[2]) ||
			(warnings == nil) != (c[3] == "") || !strings.Contains(strings.Join(warnings, "\n"), c[3]) {
			t.Errorf("%s: got %q and %q", c[1], changes, warnings)
		}
	}
}
