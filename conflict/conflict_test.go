package conflict

import (
	"fmt"
	"strings"
	"testing"
)

const twoSiblings = `rule manual delete=del terminal=end
	a1 set 1
	b1 set 2 => open
`

var stories = []struct{ name, script string }{
	{"the cancel comes first", `rule type-priority order=cancel,move
		a1 cancel 1
		b1 move 2 => a1 beats b1 by type-priority
		read => a1 1`},
	{"the cancel comes second", `rule type-priority order=cancel,move
		b1 move 2
		a1 cancel 1 => a1 beats b1 by type-priority
		read => a1 1`},
	{"a covering write replaces", `rule type-priority order=cancel,move
		a1 cancel 1
		b1+a1 move 2
		read => b1 2`},
	{"a terminal write stays", `rule last-writer-wins terminal=cancel
		a1 cancel 1
		b1+a1 move 2 => a1 beats b1 by terminal
		c1 cancel 3 => a1 beats c1 by terminal
		read => a1 1`},
	{"a deletion conflicts", `rule last-writer-wins delete=del
		read => absent
		a1 del
		read => deleted by a1
		b1 set 2 => b1 beats a1 by last-writer-wins
		read => b1 2`},
	{"an alias covers", `rule type-priority order=cancel
		a1 cancel 1
		b1 alias a1 => true
		b2 alias a1 => false
		a2 alias a1 => false
		c1 alias c9 => false
		b3 reopen 2
		read => b3 2`},
	{"different fields merge", `rule fields
		a1 set {"phone": 1.10, "big": 12345678901234567890123}
		b1 set {"email": "e"}
		read => b1 {"big":12345678901234567890123,"email":"e","phone":1.10}`},
	{"rival decisions open a new conflict", twoSiblings + `
		a2+b1 choose x a1,b1 a1 => a2 beats b1 by resolution; closed
		b2+a1 choose y a1,b1 b1 => open
		read => b2 2 opened by b2: a2 b2
		c1+a2+b2 choose z a2,b2 a1 => c1 beats b2 by resolution; closed
		read => c1 1`},
	{"regions rank, and ties go to the later", `rule region-priority order=b
		a1 set 1
		c1 set 2 => c1 beats a1 by region-priority
		b1 set 3 => b1 beats c1 by region-priority
		a2 set 4 => b1 beats a2 by region-priority
		b2 set 5
		read => b2 5`},
	{"a terminal write can lose on arrival", `rule region-priority order=a terminal=end
		a1 set 1
		b1 end 2 => a1 beats b1 by region-priority
		a2 set 3
		read => a2 3`},
	{"data of every kind", `rule last-writer-wins
		a1 set
		read => a1 null
		a2 set "data_base64":"AAEC"
		read => a2 "AAEC"`},
	{"fields are disputed one by one", `rule fields
		a1 set {"x":1,"y":1,"z":{"p":1,"q":"A"}}
		b1 set {"w":1}
		c1 set {"y":2,"\u0078":2,"w":0,"w":2,"z":{"q":"\u0041", "p":1}} => c1 beats a1 by fields x,y; c1 beats b1 by fields w
		a2 set {"x":2.0} => a2 beats c1 by fields x
		a3 set {}
		read => a3 {"w":2,"x":2.0,"y":2,"z":{"q":"\u0041", "p":1}}`},
	{"deletions and plain data act on all fields", `rule fields delete=del
		a1 set {"x":1}
		b1 set {"y":1}
		a2 del {"x":1} => a2 beats b1 by fields y
		c1 del
		read => deleted by c1
		b2 set {"z":1} => b2 beats c1 by fields z
		read => b2 {"z":1}
		b3 set "AA"
		c2 set "AA"
		a3 set "data_base64":"AA" => a3 beats c2 by fields`},
	{"only a person closes a conflict", twoSiblings + `
		a2 set 3 => open
		read => a2 3 opened by b1: b1 a2
		c1+a2+b1 set 4 => open
		c2+a2+b1 del => open
		read => c2 null opened by b1: b1 a2 c2
		a3+b1+c2 decide x b1,a2,c2 5 => a3 beats b1 by resolution; a3 beats a2 by resolution; a3 beats c2 by resolution; closed
		b2+a3 set 6
		read => b2 6`},
	{"a decision spares what was not seen", twoSiblings + `
		c1 set 3 => open
		a2+b1+c1 choose x a1,b1 a1 => a2 beats b1 by resolution; open
		read => a2 1 opened by b1: c1 a2
		a3+b1+c1 choose x c1,a2 a1 => a2 beats c1 by resolution; closed
		read => a2 1`},
	{"equal decisions are aliases", twoSiblings + `
		a2+b1 choose x a1,b1 a1 => a2 beats b1 by resolution; closed
		b2+a1 choose x a1,b1 a1
		b3+a1 set 3
		c1+a1+b1 choose x a1,b1 a1
		read => b3 3`},
	{"a sibling may be seen as its alias", twoSiblings + `
		c1 alias a1 => true
		c2+b1 choose x c1,b1 b1 => c2 beats a1 by resolution; closed`},
	{"a terminal sibling bars only those who knew", twoSiblings + `
		c1 end 3 => open
		c2 set 4 => c1 beats c2 by terminal
		a2 set 5 => open
		a3+b1+c1 choose x b1,c1,a2 c1 => a3 beats b1 by resolution; a3 beats a2 by resolution; closed
		a4 set 6 => a3 beats a4 by terminal
		b2+a2+c1 choose y b1,c1,a2 b1 => open`},
	{"a deletion can be chosen", twoSiblings + `
		b2 del => open
		a2+b2 choose x a1,b2 b2 => a2 beats a1 by resolution; closed
		read => deleted by a2`},
	{"manual gives way to a priority", twoSiblings + `
		rule region-priority order=a
		c1 set 3 => a1 beats c1 by region-priority
		read => b1 2 opened by b1: a1 b1
		c2+a1 set 4 => c2 beats a1 by region-priority; c2 beats b1 by region-priority; closed`},
	{"manual gives way to fields", `rule manual
		a1 set {"x":1,"y":1}
		b1 set {"x":2} => open
		rule fields
		c1 set {"z":3} => b1 beats a1 by fields x; closed
		read => c1 {"x":2,"y":1,"z":3}`},
	{"a conflict outlives its policy", twoSiblings + `
		rule last-writer-wins
		a2+b1 choose x a1,b1 b1 => a2 beats a1 by resolution; closed`},
	{"fields give way to manual", `rule fields
		a1 set {"x":1}
		b1 set {"y":2}
		rule manual
		a2 set {"x":3} => open
		read => a2 {"x":3} opened by a2: b1 a2`},
	{"terminal follows the rule and a deletion is for good", `rule last-writer-wins delete=del
		a1 del
		rule last-writer-wins terminal=del
		a2 set 1 => a1 beats a2 by terminal
		read => deleted by a1
		rule last-writer-wins
		a3 del 2
		read => a3 2`},
}

func TestEachScriptGivesItsOutcomes(t *testing.T) {
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) { play(t, s.script) })
	}
}

func TestAWritePastALimitIsRefused(t *testing.T) {
	var full []string
	for i := range MaxFields {
		full = append(full, fmt.Sprintf(`"f%d":0`, i))
	}
	fields := "rule fields\na1 set {" + strings.Join(full, ",") + "}\n"
	size := "rule fields\n"
	large := strings.Repeat("x", MaxMergedSize/5)
	for i := 1; i <= 4; i++ {
		size += fmt.Sprintf("a%d set {\"f%d\":%q}\n", i, i, large)
	}
	siblings := twoSiblings
	for i := 3; i <= MaxSiblings; i++ {
		siblings += fmt.Sprintf("c%d decide d%d z1 0 => open\n", i, i)
	}
	for name, c := range map[string]struct{ before, refused, taken string }{
		"fields":   {fields, `b1 set {"f0":1,"more":1}`, `a2 set {"f0":1}`},
		"size":     {size, `b1 set {"f5":"` + large + `"}`, `a5 set {"f1":"` + large + `"}`},
		"siblings": {siblings, `d1 set 1`, `a2 set 1 => open`},
	} {
		t.Run(name, func(t *testing.T) {
			before, after := play(t, c.before), play(t, c.before+c.refused+" => refused")
			if string(before.Encode(nil)) != string(after.Encode(nil)) {
				t.Error("a refused write changed the register")
			}
			play(t, c.before+c.taken)
		})
	}
}

func TestVersionFollowsIDsAndNotPlaces(t *testing.T) {
	version := func(script string) [16]byte { r := play(t, script); return r.Version() }
	const decided = " choose x a1,b1 a1 => %s beats b1 by resolution; closed"
	inA := version(twoSiblings + "a2" + fmt.Sprintf(decided, "a2"))
	if inB := version(twoSiblings + "b2" + fmt.Sprintf(decided, "b2")); inA != inB {
		t.Error("one decision has two versions")
	}
	seen := map[[16]byte]bool{inA: true}
	for _, script := range []string{"rule manual", "rule manual\na1 set 1", "rule manual\nb1 set 2", twoSiblings} {
		v := version(script)
		if seen[v] {
			t.Errorf("%q repeats a version", script)
		}
		seen[v] = true
	}
}
