package rules

import (
	"bytes"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/conflict"
)

const orders = `retention: 30d
streams:
  orders:
    conflicts:
      policy: type-priority
      order: [order.cancelled, order.changed]
      terminal: [order.cancelled, order.archived]
      compensate: {order.changed: order.change_rejected}
    delete_on: order.deleted
    schema: {type: object, required: [total, id], properties: {total: {minimum: 0.10}}}
    freshness: 30s
  notes:
`

// ordersCanonical is what journals hold: it must load in every later release.
const ordersCanonical = `{"retention":"30d","dedup_window":"30d","streams":{"orders":{"conflicts":{"policy":"type-priority",` +
	`"order":["order.cancelled","order.changed"],"terminal":["order.archived","order.cancelled"],"compensate":{"order.changed":"order.change_rejected"}},` +
	`"delete_on":["order.deleted"],"freshness":"30s","schema":{"properties":{"total":{"minimum":0.1}},"required":["id","total"],"type":"object"}}}}`

func parse(t testing.TB, text string) *Rules {
	t.Helper()
	r, err := Parse("rules.yaml", []byte(text), Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestDocumentsThatMeanTheSameHaveOneCanonicalForm(t *testing.T) {
	respelled := strings.NewReplacer("30d", "720h\ndedup_window: 30d", "total, id", "id, total", "0.10", "1e-1", "type: object", "type: [object]", "  notes:\n", "").Replace(orders)
	for _, text := range []string{orders, "\ufeff" + strings.ReplaceAll(orders, "\n", "\r\n"), respelled, ordersCanonical} {
		if got := parse(t, text).Canonical(); string(got) != ordersCanonical {
			t.Errorf("%q gave %s", text, got)
		}
	}
	if got := parse(t, "{}"); !reflect.DeepEqual(got, Default()) || got.DedupWindow != 45*24*time.Hour {
		t.Errorf("{} gave %+v", got)
	}
}

func TestLoadRefusesOnlyWhatItDoesNotUnderstand(t *testing.T) {
	r, err := Load([]byte(ordersCanonical))
	if err != nil {
		t.Fatal(err)
	}
	s := r.Streams["orders"]
	want := &conflict.Rule{Policy: conflict.TypePriority, Order: []string{"order.cancelled", "order.changed"}, Terminal: []string{"order.archived", "order.cancelled"}, DeleteOn: []string{"order.deleted"}}
	if !reflect.DeepEqual(s.Conflicts, want) || s.Compensate["order.changed"] != "order.change_rejected" || s.Freshness != 30*time.Second || s.Schema.Check([]byte("{}")) == nil {
		t.Errorf("loaded %+v", s)
	}
	for text, loads := range map[string]bool{
		`{"retention":"1ms","dedup_window":"1ms","streams":{"sys.a":{"schema":{"requird":[]}}}}`: true,
		`{"retention":"1d","dedup_window":"1d","later":{}}`:                                      false,
		`{"streams":{"a":{"conflicts":{"policy":"later"}}}}`:                                     false,
	} {
		if _, err := Load([]byte(text)); (err == nil) != loads {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestWrongRulesAreRefusedWithTheirCause(t *testing.T) {
	stream := func(body string) string { return "streams:\n  a:\n    " + body }
	for _, c := range [][2]string{
		{"# nothing", "rules.yaml is empty"},
		{"\nretension: 1d", `line 2: unknown key "retension"; the nearest known key is "retention"`},
		{"{\n\"streams\": {\"a\":\n{\"shema\": 1}}}", `line 3: streams.a: unknown key "shema"; the nearest known key is "schema"`},
		{"retention: 45", "line 1: retention: \"45\" is not a duration"},
		{"dedup_window: 999ms", "write 1s or more"},
		{"streams: {Orders: {}}", "not a valid stream name"},
		{"streams: {window.a: {}}", "are derived"},
		{stream("conflicts: {policy: last-write-wins}"), `line 3: streams.a.conflicts.policy: unknown policy "last-write-wins"; the nearest is "last-writer-wins"`},
		{stream("conflicts:"), `"policy" is missing`},
		{stream("conflicts: {policy: type-priority}"), "needs `order`"},
		{stream("conflicts: {policy: manual, order: [a]}"), "has no order"},
		{stream("conflicts: {order: [east, wset], policy: region-priority}"), `order[1]: unknown region "wset"; the nearest is "west"`},
		{stream("conflicts: {policy: type-priority, order: [a, a]}"), "listed twice"},
		{stream("conflicts: {policy: fields, terminal: 'a, b'}"), "in brackets"},
		{stream("conflicts: {policy: fields, compensate: {a: ''}}"), "cannot be empty"},
		{stream("delete_on: [a]"), "line 3: streams.a.delete_on: only a keyed stream"},
		{stream("schema: a.json"), "use `replicator apply`"},
		{stream("schema:"), "but found nothing"},
		{stream("schema:\n      properties:\n        n: {type: nubmer}"), `line 5: streams.a.schema.properties.n.type: unknown type "nubmer"; the nearest is "number"`},
	} {
		if _, err := Parse("rules.yaml", []byte(c[0]), Options{Members: []string{"east", "west"}}); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%q: %v; want %q", c[0], err, c[1])
		}
	}
}

func TestASchemaIsReadFromItsFile(t *testing.T) {
	files := map[string]string{
		"good.json": "\ufeff{\r\n\t\"required\": [\"a\"]}", "bad.json": "{\n\"required\": 1}", "empty.json": "",
		"large.json": fmt.Sprintf(`{"title": %q}`, strings.Repeat("x", MaxBytes-20)),
	}
	opts := Options{ReadFile: func(name string) ([]byte, error) {
		if text, ok := files[name]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}}
	for name, want := range map[string]string{
		"good.json":  `"schema":{"required":["a"]}`,
		"bad.json":   "rules.yaml line 1: streams.a.schema: bad.json line 2: required: not valid JSON Schema: must be array",
		"empty.json": "is empty", "absent.json": "does not exist", "large.json": "too large with its schemas",
	} {
		r, err := Parse("rules.yaml", []byte("streams: {a: {schema: "+name+"}}"), opts)
		got := fmt.Sprint(err)
		if err == nil {
			got = string(r.Canonical())
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: %.300s; want %s", name, got, want)
		}
	}
}

func TestADiffListsChangesAndWarnings(t *testing.T) {
	next := strings.NewReplacer("30d", "7d", "type-priority", "fields", "      order: [order.cancelled, order.changed]\n", "",
		"total, id", "total, id, tax", "  notes:", "  notes: {freshness: 1m}").Replace(orders)
	changes, warnings := Diff(parse(t, orders), parse(t, next))
	if want := []string{
		"~ retention: 30d -> 7d",
		"~ dedup_window: 30d -> 7d",
		"+ streams.notes.freshness: 1m",
		"~ streams.orders.conflicts.policy: type-priority -> fields",
		"- streams.orders.conflicts.order: [order.cancelled, order.changed]",
		`~ streams.orders.schema.required: ["id","total"] -> ["id","tax","total"]`,
	}; !slices.Equal(changes, want) {
		t.Errorf("changes:\n%s", strings.Join(changes, "\n"))
	}
	if !slices.EqualFunc(warnings, []string{"older than 7d", "again after 7d", "from then on", "data.tax is now required"}, strings.Contains) {
		t.Errorf("warnings:\n%s", strings.Join(warnings, "\n"))
	}
	if _, warnings := Diff(parse(t, orders), Default()); !slices.EqualFunc(warnings, []string{"loses its keys"}, strings.Contains) {
		t.Errorf("removing the stream: %q", warnings)
	}
}

func FuzzEveryFormReadsBack(f *testing.F) {
	f.Add(orders)
	f.Add(`{"streams":{"1":{"schema":{"enum":["no","1","1e3",1e3,null,"null","","a: b #c","\ud83d\ude00\u0000\u00a0\u2028\\\"\n",[[],{}],{"<<":{"-":[{"a":1,"b":[true]}]}},1e400,-1.5e-300]}}}}`)
	f.Add("streams: {a: {schema: false}, b: {schema: {pattern: '^\\d+\\u00e9$', const: 007}}}")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Parse("rules.yaml", []byte(text), Options{})
		if err != nil {
			if !strings.HasPrefix(err.Error(), "rules.yaml ") || strings.Contains(err.Error(), "written out: ") && len(text) < 1000 {
				t.Fatal(err)
			}
			return
		}
		loaded, err := Load(r.Canonical())
		if err != nil {
			t.Fatal(err)
		}
		yaml, _ := r.YAML()
		for _, again := range []*Rules{loaded, parse(t, string(r.Canonical())), parse(t, string(yaml))} {
			if changes, _ := Diff(r, again); len(changes) > 0 || !bytes.Equal(again.Canonical(), r.Canonical()) {
				t.Fatalf("%s became %s", r.Canonical(), again.Canonical())
			}
		}
		if changes, _ := Diff(Default(), r); (len(changes) == 0) != bytes.Equal(r.Canonical(), Default().Canonical()) {
			t.Fatalf("%s differs from the default by %q", r.Canonical(), changes)
		}
	})
}
