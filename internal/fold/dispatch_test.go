package fold_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/test/foldtest"
)

func TestACheckpointBetweenTwoRulesOfABatchChangesNoResult(t *testing.T) {
	const rules, events = 25, 1000
	document := "windows:\n"
	for i := range rules {
		document += fmt.Sprintf("  w%d: {stream: orders, tumbling: 1m, aggregates: {n: sum(data.v)}}\n", i)
	}
	// Every rule rejects every event, and the first is a twin.
	var bad []string
	for i := range events + 1 {
		bad = append(bad, foldtest.Event(fmt.Sprint(i), "set", "k", fmt.Sprintf(`{"v":%q}`, strings.Repeat("x", 700))))
	}
	for midway, s := range map[bool]story{false: firstStory(t, document), true: newStory(t, 2, document)} {
		s.Publish(1, "orders", bad[0])
		s.Advance(time.Millisecond)
		b := s.Publish(0, "orders", bad...)
		s.Settle()
		s.Take(s.Batches...)
		for !s.Fold.Progress().Heads.Has(b.Last()) && s.Step() {
		}
		want := s.Digests()
		s.Crash(rand.New(rand.NewPCG(1, 1)))
		// Only a fold that starts from within the batch has written much before its first step.
		s.View(func(v fold.View) error {
			if resumed := v.State.Dirty() > 1<<20; resumed != midway || !v.Heads.Has(b.Last()) {
				t.Errorf("the fold goes on from within the batch: %v, want %v", resumed, midway)
			}
			return nil
		})
		for range 2 {
			s.View(func(v fold.View) error {
				if _, length := v.Derived.Extent(derived.Rejected); length != rules*(events+1) {
					t.Errorf("there are %d reports", length)
				}
				return nil
			})
			if got := s.Digests(); fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("the digests are %v, want %v", got, want)
			}
			s.Checkpoint()
			s.Crash(rand.New(rand.NewPCG(1, 1)))
		}
	}
}
