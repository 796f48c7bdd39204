package conflict

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"replicator/vclock"
)

// A script is lines in the order of their places, each `STEP => OUTCOME`. A write is named
// by its dot, such as a1, and `a2+b1` is a2 made in knowledge of b1.
//
//	rule POLICY [order=x,y] [terminal=x] [delete=x]
//	a2+b1 TYPE [DATA]
//	a2+b1 choose ID-OF-DECISION SEEN,... CHOSEN
//	a2+b1 decide ID-OF-DECISION SEEN,... DATA
//	b1 alias a1
//	read
type script struct {
	reg    Register
	rule   Rule
	stamp  vclock.Stamp
	events map[string][]byte
}

// scriptFormat reads what eventOf makes.
var scriptFormat = &Format{
	Data: func(event []byte) []byte {
		return []byte(gjson.GetBytes(event, "data").Raw + gjson.GetBytes(event, "data_base64").Raw)
	},
	Binary: func(event []byte) bool { return gjson.GetBytes(event, "data_base64").Exists() },
	ID:     func(event []byte) uuid.UUID { return uuid.MustParse(gjson.GetBytes(event, "id").Str) },
}

func dotOf(name string) vclock.Dot {
	seq, _ := strconv.ParseUint(name[1:], 10, 64)
	return vclock.Dot{Origin: vclock.Origin{Region: name[:1], Incarnation: 1}, Seq: seq}
}

func nameOf(p vclock.Place) string { return fmt.Sprint(p.Origin.Region, p.Seq) }

func idOf(name string) uuid.UUID { return uuid.NewSHA1(uuid.Nil, []byte(name)) }

func eventOf(name, kind, data string) []byte {
	if data != "" && !strings.HasPrefix(data, `"data_base64"`) {
		data = `"data":` + data
	}
	if data != "" {
		data = "," + data
	}
	return fmt.Appendf(nil, `{"id":"%s","type":%q%s}`, idOf(name), kind, data)
}

func (s *script) step(line string) string {
	word := append(strings.Fields(line), "")
	switch word[0] {
	case "":
		return ""
	case "read":
		return describeRegister(&s.reg)
	case "rule":
		s.rule = Rule{Policy: Policy(word[1])}
		lists := map[string]*[]string{"order": &s.rule.Order, "terminal": &s.rule.Terminal, "delete": &s.rule.DeleteOn}
		for _, option := range word[2 : len(word)-1] {
			name, list, _ := strings.Cut(option, "=")
			*lists[name] = strings.Split(list, ",")
		}
		return ""
	}
	dots := strings.Split(word[0], "+")
	var clock vclock.Clock
	for _, name := range dots {
		clock = clock.With(dotOf(name))
	}
	s.stamp++
	w := Write{Place: vclock.Place{Stamp: s.stamp, Dot: dotOf(dots[0])}, ID: idOf(dots[0])}
	switch word[1] {
	case "alias":
		return fmt.Sprint(s.reg.Alias(idOf(word[2]), w.Place.Dot))
	case "choose", "decide":
		var d Decision
		for name := range strings.SplitSeq(word[3], ",") {
			d.Seen = append(d.Seen, dotOf(name))
		}
		w.ID, w.Event = idOf(word[2]), eventOf(word[2], "decided", word[4])
		if word[1] == "choose" {
			d.Chosen, w.Event = idOf(word[4]), s.events[word[4]]
		}
		return describeOutcome(s.reg.Resolve(&s.rule, w, d))
	}
	w.Event = eventOf(dots[0], word[1], strings.TrimSpace(strings.Join(word[2:], " ")))
	s.events[dots[0]] = w.Event
	return describeOutcome(s.reg.Apply(&s.rule, w, clock))
}

func describeOutcome(o Outcome) string {
	var parts []string
	for _, l := range o.Losses {
		text := fmt.Sprintf("%s beats %s by %s %s", nameOf(l.Winner.Place), nameOf(l.Loser.Place), l.Reason, strings.Join(l.Fields, ","))
		parts = append(parts, strings.TrimSpace(text))
	}
	if o.Open {
		parts = append(parts, "open")
	}
	if o.Closed {
		parts = append(parts, "closed")
	}
	if o.Refused != nil {
		parts = append(parts, "refused")
	}
	return strings.Join(parts, "; ")
}

func describeRegister(r *Register) string {
	if at, ok := r.Tombstone(); ok {
		return "deleted by " + nameOf(at) + string(r.Value())
	}
	w, ok := r.Current()
	if !ok {
		return "absent" + string(r.Value())
	}
	text := nameOf(w.Place) + " " + string(r.Value())
	if r.OpenedAt() != (vclock.Place{}) {
		text += " opened by " + nameOf(r.OpenedAt()) + ":"
	}
	for _, s := range r.Siblings() {
		text += " " + nameOf(s.Place)
	}
	return text
}

// play stores and reloads the register after every step, and checks that a
// copy taken before the step is untouched by it.
func play(t testing.TB, text string) Register {
	t.Helper()
	s := script{reg: New(scriptFormat), events: map[string][]byte{}}
	for line := range strings.Lines(strings.TrimSpace(text)) {
		step, want, _ := strings.Cut(line, "=>")
		snapshot, stored := s.reg, s.reg.Encode(nil)
		if got := s.step(step); got != strings.TrimSpace(want) {
			t.Fatalf("%.200s\n got: %.300s\nwant: %s", strings.TrimSpace(step), got, strings.TrimSpace(want))
		}
		if !bytes.Equal(snapshot.Encode(nil), stored) {
			t.Fatalf("%.200s changed an earlier copy", step)
		}
		s.reg = reload(t, &s.reg)
	}
	return s.reg
}

func reload(t testing.TB, r *Register) Register {
	t.Helper()
	loaded, err := Decode(r.Encode(nil), r.format)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}
