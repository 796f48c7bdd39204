package workflow

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"replicator/internal/event"
	"replicator/internal/journal/batch"
	"replicator/internal/test/foldtest"
)

const twoSteps = `retention: 1m
sagas:
  checkout:
    start: {stream: orders, type: placed}
    steps:
      - {name: pay, stream: work, command: charge, timeout: 1h}
      - {name: stock, stream: work, command: reserve, timeout: 1h}
`

// story is a mesh whose orders and answers a test gives one by one, in r0.
type story struct {
	*site
	commands []event.Event
}

func newStory(t *testing.T, rules string) *story {
	s := &story{site: newMesh(t, 1).sites[0]}
	s.arrived = func(at *site, b *batch.Batch, e event.Event) {
		if at.n == 0 && b.Stream == "work" && e.Home() != nil {
			s.commands = append(s.commands, e)
		}
	}
	if rules != "" {
		s.apply(rules)
	}
	return s
}

func (s *story) apply(rules string) {
	s.Rules(0, rules)
	s.rest()
}

func (s *story) place(id string) {
	s.publish("orders", foldtest.Event(id+s.Now.String(), "placed", id, `{"amount":7}`))
}

func (s *story) succeed() {
	s.rest()
	last := s.commands[len(s.commands)-1]
	s.publish("work", answerTo(last, string(last.ID())+s.Now.String(), true))
	s.rest()
}

func (s *story) expect(id, state string, commands ...string) {
	s.t.Helper()
	s.rest()
	for _, at := range s.survivors() {
		if shown, _ := at.show(id); (shown == nil) != (state == "") || shown != nil && shown.State != state {
			s.t.Errorf("r%d shows %+v; want %q", at.n, shown, state)
		}
	}
	var sent []string
	for _, e := range s.commands {
		if string(e.Subject()) == id {
			sent = append(sent, string(e.Type()))
		}
		if gjson.GetBytes(e.Data(), "start.amount").Int() != 7 {
			s.t.Errorf("a command lacks the start's data: %s", e.Raw)
		}
	}
	if !slices.Equal(sent, commands) {
		s.t.Errorf("%s sent %v; want %v", id, sent, commands)
	}
}

func TestAnInstanceKeepsItsRule(t *testing.T) {
	for name, next := range map[string]string{"changed": strings.Replace(twoSteps, "reserve", "hold", 1), "removed": "{}"} {
		for suffix, killed := range map[string]bool{"": false, " and killed": true} {
			t.Run(name+suffix, func(t *testing.T) {
				s := newStory(t, twoSteps)
				s.place("a")
				s.rest()
				s.apply(next)
				if killed {
					s.kill()
				}
				s.succeed()
				s.succeed()
				s.expect("a", "completed", "charge", "reserve")
				s.place("b")
				if name == "removed" {
					s.expect("b", "")
				} else {
					s.succeed()
					s.expect("b", "running", "charge", "hold")
				}
			})
		}
	}
}

func TestARuleStartsSagasFromItsPlace(t *testing.T) {
	for _, firstOfAll := range []bool{false, true} {
		s := newStory(t, "")
		if !firstOfAll {
			s.place("old")
		}
		s.Rules(0, twoSteps)
		s.place("between")
		s.Drain()
		if s.step(100) {
			t.Fatal("the rule was used before it had settled")
		}
		s.expect("old", "")
		s.expect("between", "running", "charge")
	}
}

func TestAStartCountsWhileTheFoldCatchesUp(t *testing.T) {
	s := newStory(t, "")
	s.rest() // the fold makes a checkpoint at the mesh's first batch
	s.apply(twoSteps)
	s.must(s.driver.Save())
	s.kill()
	s.place("a")
	if s.Fold.Progress().Rules.Version != 0 {
		t.Fatal("the fold has not gone back")
	}
	s.step(100)
	s.expect("a", "running", "charge")
}

func TestAStartOutlivesItsRuleAndACrash(t *testing.T) {
	s := newStory(t, twoSteps)
	s.place("a")
	s.place("b")
	s.step(100)
	s.Rules(0, "{}")
	s.kill()
	s.expect("a", "running", "charge")
	s.expect("b", "running", "charge")
}

func TestACheckpointDuringASendLosesNothing(t *testing.T) {
	for steps := range 2 {
		s := newStory(t, twoSteps)
		s.place("a")
		for range steps {
			s.step(100)
		}
		s.whileSending = func() { s.must(s.driver.Save()) }
		s.step(0)
		s.whileSending = nil
		s.kill()
		s.expect("a", "running", "charge")
	}
}

func TestFinishedInstancesExpire(t *testing.T) {
	s := newStory(t, twoSteps)
	s.place("a")
	s.succeed()
	s.succeed()
	s.place("waiting")
	s.Advance(59 * time.Second)
	s.expect("a", "completed", "charge", "reserve")
	s.Advance(10 * time.Second)
	s.expect("a", "", "charge", "reserve")
	s.expect("waiting", "running", "charge")
	for _, at := range s.sites {
		for prefix, want := range map[byte]int{instanceKeys: 1, commandKeys: 1, finishedKeys: 0} {
			kept := 0
			at.state.Scan([]byte{prefix}, []byte{prefix + 1}, func(_, _ []byte) bool { kept++; return true })
			if kept != want {
				t.Errorf("r%d keeps %d keys under %c; want %d", at.n, kept, prefix, want)
			}
		}
	}
}

func TestAnIDStartsAgainOnlyAfterExpiry(t *testing.T) {
	for _, swept := range []bool{false, true} {
		s := newStory(t, twoSteps)
		s.place("a")
		s.succeed()
		s.succeed()
		s.Advance(time.Second)
		s.place("a")
		s.expect("a", "completed", "charge", "reserve")
		s.Advance(2 * time.Minute)
		if swept {
			s.rest()
		}
		s.place("a")
		s.expect("a", "running", "charge", "reserve", "charge")
		s.succeed()
		s.succeed()
		s.expect("a", "completed", "charge", "reserve", "charge", "reserve")
	}
}
