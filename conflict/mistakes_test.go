package conflict

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/google/uuid"

	"replicator/vclock"
)

func writeOf(name string, stamp vclock.Stamp, event string) Write {
	return Write{Place: vclock.Place{Stamp: stamp, Dot: dotOf(name)}, ID: idOf(name), Event: []byte(event)}
}

func TestWithoutAPolicyTheLastWriterWins(t *testing.T) {
	for _, rule := range []*Rule{nil, {}} {
		var r Register
		r.Apply(rule, writeOf("a1", 1, `{"data":1}`), nil)
		out := r.Apply(rule, writeOf("b1", 2, `{"data":2}`), nil)
		if len(out.Losses) != 1 || out.Losses[0].Reason != string(LastWriterWins) || string(r.Value()) != "2" {
			t.Errorf("%v gave %+v and %s", rule, out, r.Value())
		}
	}
}

func TestMistakesAreRefusedAndChangeNothing(t *testing.T) {
	var r Register
	misspelt, w := &Rule{Policy: "feilds"}, writeOf("a1", 1, `{"data":1}`)
	for name, out := range map[string]Outcome{
		"unknown policy":           r.Apply(misspelt, w, nil),
		"unknown policy, yielding": r.ApplyYielding(misspelt, w, nil, nil),
		"unknown policy, decision": r.Resolve(misspelt, w, Decision{}),
		"decision without an ID":   r.Resolve(nil, Write{}, Decision{}),
	} {
		if out.Refused == nil || r.Value() != nil {
			t.Errorf("%s gave %+v and %s", name, out, r.Value())
		}
	}
}

func TestAWriteYieldsWithoutEarlierDots(t *testing.T) {
	var r Register
	r.Apply(nil, writeOf("a1", 1, `{"data":1}`), nil)
	out := r.ApplyYielding(nil, writeOf("b1", 2, `{"data":2}`), nil, nil)
	if len(out.Losses) != 1 || out.Losses[0].Reason != ReasonYielded || string(r.Value()) != "1" {
		t.Errorf("got %+v and %s", out, r.Value())
	}
}

func TestAnEventInWhichAFormatFindsNoDataWritesNull(t *testing.T) {
	for _, policy := range []Policy{TypePriority, Fields, Manual} {
		for _, event := range []string{"", "not JSON", "{", "{}"} {
			r := New(&Format{Data: func([]byte) []byte { return nil }})
			r.Apply(&Rule{Policy: policy, DeleteOn: []string{"del"}}, Write{Event: []byte(event)}, nil)
			if got := reload(t, &r); string(got.Value()) != "null" {
				t.Errorf("%q under %s gave %s", event, policy, got.Value())
			}
		}
	}
}

// checkRefused tries w in each of the ways that a write can be applied.
func checkRefused(t *testing.T, r Register, policy Policy, w Write) {
	t.Helper()
	rule, before := &Rule{Policy: policy}, r.Encode(nil)
	for _, out := range []Outcome{r.Apply(rule, w, nil), r.ApplyYielding(rule, w, nil, nil), r.Resolve(rule, w, Decision{})} {
		if out.Refused == nil || out.Losses != nil || !bytes.Equal(r.Encode(nil), before) {
			t.Errorf("under %s, %s %s gave %+v and %s", policy, nameOf(w.Place), w.Event, out, r.Value())
		}
	}
}

func TestARepeatedOrOvertakenWriteIsRefused(t *testing.T) {
	a1, a2, b1 := writeOf("a1", 1, `{"data":{"q":1}}`), writeOf("a2", 3, `{"data":{"q":2}}`), writeOf("b1", 2, `{"data":{"q":3}}`)
	for _, policy := range []Policy{LastWriterWins, TypePriority, RegionPriority, Fields, Manual} {
		for _, format := range []*Format{nil, {Data: scriptFormat.Data}} {
			r, rule := New(format), &Rule{Policy: policy}
			r.Apply(rule, a1, nil)
			r.Apply(rule, a2, nil)
			checkRefused(t, r, policy, a1)
			checkRefused(t, r, policy, a2)
			if format == nil {
				checkRefused(t, r, policy, b1)
			} else if out := r.Apply(rule, b1, nil); out.Refused != nil {
				t.Errorf("under %s with its own format, an older stamp of another origin gave %+v", policy, out)
			}
		}
	}
}

func TestTheDefaultFormatRefusesAMalformedWrite(t *testing.T) {
	var r Register
	rule := &Rule{Policy: Fields, DeleteOn: []string{"del"}}
	r.Apply(rule, writeOf("a1", 1, `{"data":{"milk":1}}`), nil)
	noID := writeOf("a2", 2, `{"data":{}}`)
	noID.ID = uuid.Nil
	for _, policy := range []Policy{LastWriterWins, Fields, Manual} {
		checkRefused(t, r, policy, noID)
		checkRefused(t, r, policy, writeOf("a2", 2, ""))
		checkRefused(t, r, policy, writeOf("a2", 2, `{"data":{"a":`))
	}
	checkRefused(t, r, Fields, writeOf("a2", 2, `{"jam":1}`))
	if out := r.Apply(rule, writeOf("a2", 2, `{"type":"del"}`), nil); out.Refused != nil || r.Value() != nil {
		t.Errorf("a deletion without data gave %+v and %s", out, r.Value())
	}
}

func TestAChoiceWithoutItsEventIsRefused(t *testing.T) {
	for _, format := range []*Format{nil, {Data: scriptFormat.Data}} {
		r, rule := New(format), &Rule{Policy: Manual}
		a, b := writeOf("a1", 1, `{"data":1}`), writeOf("b1", 2, `{"data":2}`)
		r.Apply(rule, a, nil)
		r.Apply(rule, b, nil)
		out := r.Resolve(rule, writeOf("a2", 3, ""), Decision{Seen: []vclock.Dot{a.Place.Dot, b.Place.Dot}, Chosen: a.ID})
		if out.Refused == nil || len(r.Siblings()) != 2 {
			t.Errorf("got %+v and %s", out, r.Value())
		}
	}
}

func TestAFieldThatIsSetToNullStays(t *testing.T) {
	var r Register
	r.Apply(&Rule{Policy: Fields}, writeOf("a1", 1, `{"data":{"milk":1,"tea":2}}`), nil)
	r.Apply(&Rule{Policy: Fields}, writeOf("a2", 2, `{"data":{"milk":null}}`), nil)
	if got := string(r.Value()); got != `{"milk":null,"tea":2}` {
		t.Errorf("got %s", got)
	}
}

func TestARegisterIsNotSilentlyLostInJSON(t *testing.T) {
	for _, v := range []any{Register{}, &Register{}} {
		if text, err := json.Marshal(v); err == nil {
			t.Errorf("a %T gives %s", v, text)
		}
	}
}
