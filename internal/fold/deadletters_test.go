package fold_test

import (
	"testing"
	"time"

	"replicator/internal/fold/control"
	"replicator/internal/fold/derived"
	"replicator/internal/test/foldtest"
)

func deadLetter(id string) []byte {
	return control.DeadLetters{Stream: "s", Events: [][]byte{[]byte(foldtest.Event(id, "message.rejected", "topic", "{}"))}, Reasons: []string{"bad"}}.Encode()
}

func TestADeadLetterIsReportedOnceWithinTheDedupWindow(t *testing.T) {
	s := newStory(t, 2, "dedup_window: 1m")
	report := func(r int, id string, wait time.Duration) {
		s.Control(r, control.DeadLettersTopic, deadLetter(id))
		s.pass(wait)
	}
	report(0, "a", 40*time.Second)
	s.restart()
	report(1, "a", time.Second)
	report(0, "b", 40*time.Second)
	report(0, "b", time.Second)
	report(1, "a", time.Second)
	wantEach(t, "the reports", fieldOfEach(s.Derived(derived.Rejected), "[data.event.id,homeregion]"), `["a","r0"]`, `["b","r0"]`, `["a","r1"]`)
}
