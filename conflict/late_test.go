package conflict

import (
	"fmt"
	"strings"
	"testing"

	"replicator/vclock"
)

func TestALateWriteIsJudgedAsOfWhenItWasMade(t *testing.T) {
	for _, c := range []struct {
		name   string
		rule   Rule
		held   []Write
		late   Write
		value  string
		losses string
	}{
		{"an older one loses", Rule{},
			[]Write{writeOf("a1", 5, `{"data":1}`)}, writeOf("c1", 3, `{"data":2}`), "1", "c1<a1 last-writer-wins []"},
		{"a newer one wins", Rule{},
			[]Write{writeOf("a1", 5, `{"data":1}`)}, writeOf("c1", 7, `{"data":2}`), "2", "a1<c1 last-writer-wins []"},
		{"a stronger region wins", Rule{Policy: RegionPriority, Order: []string{"c"}},
			[]Write{writeOf("a1", 5, `{"data":1}`)}, writeOf("c1", 3, `{"data":2}`), "2", "a1<c1 region-priority []"},
		{"a cancellation beats what it would have barred", Rule{Terminal: []string{"end"}},
			[]Write{writeOf("a1", 5, `{"type":"moved","data":1}`)}, writeOf("c1", 3, `{"type":"end","data":2}`), "2", "a1<c1 terminal []"},
		{"a terminal value stays", Rule{Terminal: []string{"end"}},
			[]Write{writeOf("a1", 5, `{"type":"end","data":1}`)}, writeOf("c1", 3, `{"type":"end","data":2}`), "1", "c1<a1 terminal []"},
		{"it takes the fields of older writes only", Rule{Policy: Fields},
			[]Write{writeOf("a1", 1, `{"data":{"x":1}}`), writeOf("a2", 5, `{"data":{"y":1}}`)}, writeOf("c1", 3, `{"data":{"x":2,"y":2,"z":2}}`),
			`{"x":2,"y":1,"z":2}`, "c1<a2 fields [y], a1<c1 fields [x]"},
		{"a terminal write takes its fields from all", Rule{Policy: Fields, Terminal: []string{"end"}},
			[]Write{writeOf("a1", 5, `{"type":"moved","data":{"x":1,"y":1}}`)}, writeOf("c1", 3, `{"type":"end","data":{"x":2}}`),
			`{"x":2,"y":1}`, "a1<c1 terminal [x]"},
	} {
		var r Register
		for _, w := range c.held {
			r.Apply(&c.rule, w, nil)
		}
		out := r.ApplyLate(&c.rule, c.late, c.late.Place.Stamp, nil, nil)
		var losses []string
		for _, l := range out.Losses {
			losses = append(losses, fmt.Sprintf("%s<%s %s %v", nameOf(l.Loser.Place), nameOf(l.Winner.Place), l.Reason, l.Fields))
		}
		if got := strings.Join(losses, ", "); out.Refused != nil || string(r.Value()) != c.value || got != c.losses {
			t.Errorf("%s: got %s with the losses %q and %v; want %s and %q", c.name, r.Value(), got, out.Refused, c.value, c.losses)
		}
	}
}

func TestARecoveredWriteKeepsItsFirstStampAndRegion(t *testing.T) {
	recovered := func(rule *Rule) Register {
		var r Register
		r.ApplyLate(rule, writeOf("a1", 100, `{"data":1}`), 3, []vclock.Dot{dotOf("c1")}, nil)
		return reload(t, &r)
	}
	r := recovered(nil)
	r.ApplyLate(nil, writeOf("b1", 5, `{"data":2}`), 5, nil, nil)
	if string(r.Value()) != "2" {
		t.Errorf("a write that was made after it left the value %s", r.Value())
	}
	rule := &Rule{Policy: RegionPriority, Order: []string{"c", "b", "a"}}
	r = recovered(rule)
	r.Apply(rule, writeOf("b1", 200, `{"data":2}`), nil)
	if string(r.Value()) != "1" {
		t.Errorf("a write of a weaker region left the value %s", r.Value())
	}
}
