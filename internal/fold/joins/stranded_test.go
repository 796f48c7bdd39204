package joins_test

import (
	"strings"
	"testing"
	"time"

	"replicator/internal/fold/derived"
)

func TestStrandedEventsMatchHoweverLate(t *testing.T) {
	s := newStory(t, "retention: 1h\n"+clicks("within: 10s, out_of_order: 1s, idle_after: 1s, lateness: 5s"))
	lost := s.Lose("lost", 0)
	pair := []string{s.event("l1", "a", time.Second), s.event("r1", "a", 2*time.Second)}
	first, second := lost.Publish("s", pair[0]), lost.Publish("s", pair[1])
	s.pass(10 * time.Minute)

	s.Republish(0, first)
	s.pass(time.Minute)
	if late := s.expect(derived.Late, "l1"); !strings.Contains(late[0].Data.Reason, "stranded") {
		t.Errorf("the reason is %q", late[0].Data.Reason)
	}
	s.restart()
	s.Republish(0, second)
	s.pass(time.Minute)
	s.expect("join.j", "l1+r1")
	s.expect(derived.Late, "l1")

	s.publish(0, s.event("l2", "b", time.Second), s.event("r2", "b", 2*time.Second))
	s.expect("join.j", "l1+r1")
	s.expect(derived.Late, "l1", "l2", "r2")

	s.pass(2 * time.Hour)
	s.restart()
	if keysOf(s.replica) != 1 {
		t.Errorf("the join has %d keys past the horizon; want only the rule's", keysOf(s.replica))
	}
}
