package expr

import (
	"bytes"
	"encoding/json"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"replicator/internal/event"
)

const usage = `{"plan": "pro", "a.b": 1, "big": 9007199254740993, "tenth": 0.1, "cell": "10.50", "nine": "9", "flag": "TRUE", "nil": null,
	"twice": 1, "tw\u0069ce": 2, "text": "a\"}\u00e9", "on": true, "huge": 1e999999, "empty": "", "round": 1.7850e4,
	"tags": ["x", "y"], "items": [{"price": 5}, {"price": -0.5, "of": {"x": "]"}}]}`

func eventWith(t testing.TB, data string) *event.Event {
	t.Helper()
	e, err := event.Parse([]byte(`{"specversion":"1.0","id":"1","source":"s","type":"llm.request","subject":"acme",` +
		`"time":"2026-01-01T01:00:00+02:00","tenant":"t1","data":` + data + `}`))
	if err != nil {
		t.Fatal(err)
	}
	return &e
}

func paths(t testing.TB, texts ...string) (all []*Path) {
	t.Helper()
	for _, text := range texts {
		p, err := ParsePath(text)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, p)
	}
	return all
}

func keyOf(t testing.TB, texts ...string) (all []*Expression) {
	t.Helper()
	for _, text := range texts {
		x, err := Scope{}.Parse(text, AnyValue)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, x)
	}
	return all
}

func TestAPathFindsItsFieldOrIsRefused(t *testing.T) {
	e := eventWith(t, usage)
	for text, want := range map[string]string{
		"subject": `"acme"`, "tenant": `"t1"`, "originregion": `"eu"`, "other": "", "data": usage, `data["a.b"]`: "1", `data['a.b']`: "1",
		"data.a.b": "", "data.twice": "2", "data.nil": "null", "data.tags[1]": `"y"`, "data.tags[2]": "", "data.tags.0": "",
		"data[0]": "", "data.items[1].of.x": `"]"`, "data.plan.x": "", "data.user-id": "", "data.preço": "", `data["\\\"\n"]`: "",
	} {
		p := paths(t, text)[0]
		again := paths(t, p.String())[0]
		if got := p.Get(e, "eu"); string(got) != want || !slices.Equal(again.steps, p.steps) {
			t.Errorf("%s, written %s, gives %s; want %s", text, p, got, want)
		}
	}
	for text, want := range map[string]string{
		"": "starts with", "data.": "not a path", "data..a": "not a path", "data.a*data.b": "not a path", "data.a-data.b": "not a path",
		"data.unit price": `data["unit price"]`, "data[-1]": "not a path", "dta.a": "no fields", "subjet": `"subject"`, "Type": `"type"`,
		"user_id": "data.user_id", "stamp": "on delivery", `data["\q"]`: "escape",
	} {
		if _, err := ParsePath(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAKeyIsMadeOfSingleValues(t *testing.T) {
	e := eventWith(t, usage)
	for text, want := range map[string]string{
		"data.round": "17850", "data.big": "9007199254740993", "data.tenth": "0.1", "data.cell": "10.50", "data.on": "true",
		"data.text": `a"}é`, "data.items[1].price": "-0.5", "data.nil": "", "data.none": "", "data.empty": "",
		`coalesce(data.empty, "none")`: "none", "floor(data.cell / 4)": "2", "data.big > 5": "true", "double(data.cell)": "10.5",
	} {
		s := Selector{Key: keyOf(t, text, "subject")}
		key, complete, err := s.AppendKey([]byte("p"), new(OfEvent(e, "eu", 2)))
		if err != nil || complete != (want != "") || string(key) != "p"+string(JoinKey([]string{want, "acme"})) {
			t.Errorf("%s: got %q, %v, %v", text, key, complete, err)
		}
	}
	for _, data := range []string{"[]", "{}", "1e999999", "1e-999999", `"` + strings.Repeat("x", MaxKeyBytes) + `"`} {
		s := Selector{Key: keyOf(t, "data")}
		if key, _, err := s.AppendKey([]byte("p"), new(OfEvent(eventWith(t, data), "eu", 2))); err == nil || string(key) != "p" {
			t.Errorf("%.20s: got %.20q, %v", data, key, err)
		}
	}
}

func TestKeysSortAsTheirParts(t *testing.T) {
	const seed = 7
	r := rand.New(rand.NewPCG(seed, 0))
	random := func() []string {
		parts := make([]string, r.IntN(4))
		for i := range parts {
			for range r.IntN(4) {
				parts[i] += string([]byte{"\x00\x01\x02\xff"[r.IntN(4)]})
			}
		}
		return parts
	}
	for range 20000 {
		a, b := random(), random()
		if key := JoinKey(a); !slices.Equal(SplitKey(key), a) || bytes.Count(key, []byte{0}) != len(a) || bytes.Compare(key, JoinKey(b)) != slices.Compare(a, b) {
			t.Fatalf("seed %d: %q and %q", seed, a, b)
		}
	}
}

func TestUsualEventsAllocateNothing(t *testing.T) {
	e := eventWith(t, `{"plan":"pro","model":"m","tokens":"12.5"}`)
	s := Selector{Types: []string{"llm.request"}, Key: keyOf(t, "subject", "data.model", "originregion")}
	s.Where, _ = parseFilter(`data.plan != "free" && data.tokens > 0.5 && data.model in ["l", "m"]`)
	key := make([]byte, 0, 64)
	allocations := testing.AllocsPerRun(100, func() {
		matches, _ := s.Matches(e, "eu", 2)
		if _, complete, _ := s.AppendKey(key, new(OfEvent(e, "eu", 2))); !matches || !complete {
			t.Fatal("the event was not taken")
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
	s.Types = []string{"other"}
	if matches, err := s.Matches(e, "eu", 2); matches || err != nil {
		t.Errorf("another type gives %v, %v", matches, err)
	}
}

func FuzzMember(f *testing.F) {
	f.Add(usage)
	// An escape and the closing quote meet every place in a word.
	for n := range 18 {
		f.Add(`{"a":"` + strings.Repeat("x", n) + `\"\\","\u0062":"` + strings.Repeat("é", n) + `","":1}`)
	}
	f.Fuzz(func(t *testing.T, data string) {
		raw := []byte(strings.TrimSpace(data))
		follow(raw, []step{{"a", -1}, {index: 1}})
		var members map[string]json.RawMessage
		if json.Unmarshal([]byte(data), &members) != nil || data != strings.ToValidUTF8(data, "") {
			return
		}
		for name, want := range members {
			if got := follow(raw, []step{{name, -1}}); !bytes.Equal(got, want) {
				t.Fatalf("%q is %s, want %s", name, got, want)
			}
		}
	})
}

func FuzzNumber(f *testing.F) {
	for _, pair := range [][2]string{{"0.010", "1e-2"}, {"-0", "0"}, {"100", "99.9"}, {"-1.5", "-1.25"}, {"10.01", "00.5e2"}} {
		f.Add(pair[0], pair[1])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		m, okA := parseNumber([]byte(a))
		n, okB := parseNumber([]byte(b))
		if !okA || !okB || !m.within(500) || !n.within(500) {
			return
		}
		x, okA := new(big.Rat).SetString(strings.TrimSpace(a))
		y, okB := new(big.Rat).SetString(strings.TrimSpace(b))
		if !okA || !okB {
			return
		}
		if decimals, _ := x.FloatPrec(); m.compare(n) != x.Cmp(y) || string(m.append(nil)) != x.FloatString(decimals) {
			t.Fatalf("%q is %s, and %d against %q", a, m.append(nil), m.compare(n), b)
		}
	})
}
