package fold_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"replicator/internal/fold"
	"replicator/internal/test/foldtest"
)

const (
	withJoin    = "joins: {pairs: {left: {stream: s, types: [l]}, right: {stream: s, types: [r]}, within: 1h}}\n"
	withoutJoin = "retention: 24h\n"
	plenty      = 1 << 30
)

// pausedStory has a fold whose 100 matches do not fit on its disk.
func pausedStory(t *testing.T) (s story, free *int64) {
	s, free = newStory(t, 2, withJoin), new(int64(plenty))
	s.Limit(free)
	s.pair("hot", 10)
	*free = 0
	s.wantPaused()
	return s, free
}

// pair settles n left and n right events of one key.
func (s story) pair(key string, n int) {
	var events []string
	for i := range 2 * n {
		events = append(events, foldtest.Event(fmt.Sprint(key, i), []string{"l", "r"}[i%2], key, "{}"))
	}
	s.Publish(0, "s", events...)
	s.pass(time.Second)
}

func (s story) change(r int, document string) {
	s.Advance(time.Millisecond)
	s.Rules(r, document)
	s.Take(s.Batches...)
}

func (s story) wantPaused() {
	s.t.Helper()
	if err := s.Fold.Save(); !errors.Is(err, fold.ErrPaused) {
		s.t.Fatalf("saving gives %v", err)
	}
}

func (s story) wantMatches(deleted, kept uint64) {
	s.t.Helper()
	s.View(func(v fold.View) error {
		if trimmed, length := v.Derived.Extent("join.pairs"); trimmed != deleted || length-trimmed != kept {
			s.t.Errorf("%d matches are deleted and %d kept, want %d and %d", trimmed, length-trimmed, deleted, kept)
		}
		return nil
	})
}

func TestARuleThatIsRemovedForRoomAndAddedAgainKeepsItsNewResults(t *testing.T) {
	s, free := pausedStory(t)
	s.change(0, withoutJoin)
	s.wantPaused()
	s.wantMatches(100, 0)
	*free = plenty
	s.Checkpoint()
	s.pass(time.Second)
	s.change(0, withJoin)
	s.pair("new", 2)
	s.Checkpoint()
	s.wantMatches(100, 4)
}

func TestNothingIsShedForAChangeThatWillLose(t *testing.T) {
	s, _ := pausedStory(t)
	s.change(1, withJoin+"retention: 100d")
	s.change(0, withoutJoin)
	s.wantPaused()
	s.wantMatches(0, 100)

	// A change that knows of the winner takes effect.
	s.Settle()
	s.change(0, withoutJoin)
	s.wantPaused()
	s.wantMatches(100, 0)
}

func TestSheddingEndsWhenItsChangeTurnsOutToLose(t *testing.T) {
	s, free := pausedStory(t)
	s.Advance(time.Millisecond)
	s.Publish(0, "s", foldtest.Event("more", "r", "hot", "{}"))
	s.Take(s.Batches...)
	s.Rules(1, withJoin+"retention: 100d")
	s.Advance(time.Millisecond)
	s.Take(s.Rules(0, withoutJoin))
	s.wantPaused()
	*free = plenty
	s.Checkpoint()
	s.pass(time.Second)
	s.Checkpoint()
	s.wantMatches(100, 10)
}
