package ingest

import (
	"fmt"
	"math"
	"testing"

	"replicator/internal/base/problem"
	"replicator/internal/event"
	"replicator/vclock"
)

func TestAStreamWithNothingLeftDoesNotCount(t *testing.T) {
	s := newScene(t)
	ids := 0
	// accepted publishes to each of n streams, and counts those that take the event.
	accepted := func(prefix string, n int) (count int) {
		var waits []Pending
		for i := range n {
			ids++
			e := event.View(fmt.Appendf(nil, `{"specversion":"1.0","id":"%d","source":"test","type":"test"}`, ids))
			waits = append(waits, s.Begin(fmt.Sprint(prefix, i), []event.Event{e}))
		}
		s.step()
		for _, wait := range waits {
			result, err := wait(t.Context())
			if err != nil && problem.KindOf(err) != problem.Invalid {
				t.Fatal(err)
			}
			count += result.Accepted
		}
		return count
	}
	want := func(what string, got, want int) {
		t.Helper()
		if got != want {
			t.Fatalf("%d of %s take an event, want %d", got, what, want)
		}
	}
	if err := s.Note("$topic", []byte("no stream")); err != nil {
		t.Fatal(err)
	}
	want("the first streams", accepted("old", MaxStreams+1), MaxStreams)
	want("those beyond the limit", accepted("new", 1), 0)

	s.opts.Journal.RollBefore(math.MaxInt64)
	want("those that exist", accepted("old", 3), 3)
	s.opts.Journal.RollBefore(0)
	if err := s.opts.Journal.Trim(func(vclock.Stamp, vclock.Clock) bool { return true }); err != nil {
		t.Fatal(err)
	}
	want("the new streams after a trim", accepted("new", MaxStreams), MaxStreams-3)
	want("the old streams, of which three have events", accepted("old", 10), 3)
}
