package conflict

import (
	"testing"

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
		if out.Refused == "" || r.Value() != nil {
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

func TestAnEventWithoutDataWritesNull(t *testing.T) {
	for _, policy := range []Policy{TypePriority, Fields, Manual} {
		for _, event := range []string{"", "not JSON", "{", "{}"} {
			r := New(&Format{})
			r.Apply(&Rule{Policy: policy, DeleteOn: []string{"del"}}, Write{Event: []byte(event)}, nil)
			if got := reload(t, &r); string(got.Value()) != "null" {
				t.Errorf("%q under %s gave %s", event, policy, got.Value())
			}
		}
	}
}
