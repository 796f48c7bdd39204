package ingest

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"

	"replicator/internal/base/clock"
	"replicator/internal/event"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

type manualClock struct {
	clock.Clock
	now time.Duration
}

func (c *manualClock) Elapsed() time.Duration { return c.now }

// scene is a writer with one peer, in a time that moves only when told to.
type scene struct {
	*testing.T
	*Writer
	clock   *manualClock
	peer    batch.Author
	commits int
}

func newScene(t *testing.T) *scene {
	t.Helper()
	s := &scene{T: t, clock: &manualClock{clock.System(), time.Hour}, peer: batch.Author{Origin: vclock.Origin{Region: "b", Incarnation: 1}}}
	s.Writer = newTestWriter(t, s.clock)
	s.opts.Stored = func([]*batch.Batch) error { s.commits++; return nil }
	s.step()
	return s
}

func (s *scene) step() {
	s.Helper()
	if _, err := s.Step(); err != nil {
		s.Fatal(err)
	}
}

func (s *scene) pass(d time.Duration) {
	s.clock.now += d
	s.step()
}

func (s *scene) publish() {
	s.Helper()
	e, err := event.Parse(fmt.Appendf(nil, `{"specversion":"1.0","id":"%d","source":"test","type":"test"}`, s.commits))
	if err != nil {
		s.Fatal(err)
	}
	s.Begin("s", []event.Event{e})
	s.step()
}

func (s *scene) makeBusy() {
	s.publish()
	s.pass(time.Millisecond)
	s.publish()
}

func (s *scene) receive(kind batch.Kind) {
	s.Helper()
	draft := batch.Draft{Kind: kind}
	if kind == batch.Events {
		var p batch.Packer
		p.Add([]byte("{}"))
		draft.Stream, draft.IDs, draft.Body = "s", []uuid.UUID{{byte(s.commits)}}, p.Pack()
	}
	b, err := batch.Build(draft, s.peer, s.peer.Held.Stamp()+1)
	if err != nil {
		s.Fatal(err)
	}
	s.peer.Held = s.peer.Held.With(b)
	s.Take(b)
	s.step()
}

func (s *scene) stored() bool { return s.opts.Journal.Heads().Has(s.peer.Held[0].Dot) }

func (s *scene) confirmed() bool {
	return s.opts.Journal.Heads().Of(s.opts.Self).Has(s.peer.Held[0].Dot)
}

func TestTheTicksOfALoneEventDoNotWait(t *testing.T) {
	s := newScene(t)
	s.publish()
	s.receive(batch.Tick)
	if !s.stored() {
		t.Error("the peer's tick waits")
	}
	s.receive(batch.Events)
	if !s.confirmed() {
		t.Error("the confirmation waits")
	}
}

func TestTicksOfABusyRegionWaitButNotForLong(t *testing.T) {
	for name, release := range map[string]func(*scene){
		"the next event": (*scene).publish,
		"its time":       func(s *scene) { s.pass(s.stepAt() - s.clock.now) },
		"a waiter":       func(s *scene) { defer s.Expedite()(); s.step() },
	} {
		for _, kind := range []batch.Kind{batch.Tick, batch.Events} {
			s := newScene(t)
			s.makeBusy()
			began := s.clock.now
			s.receive(kind)
			s.pass(defaultLinger - 1)
			if s.stored() != (kind == batch.Events) || s.confirmed() {
				t.Errorf("a busy region has kind %v stored: %t, and confirmed: %t", kind, s.stored(), s.confirmed())
			}
			before := s.commits
			release(s)
			if !s.stored() || kind == batch.Events && !s.confirmed() || s.commits != before+1 || s.clock.now-began > defaultLinger {
				t.Errorf("after %s, %s later and in %d commits, kind %v is stored: %t, and confirmed: %t",
					name, s.clock.now-began, s.commits-before, kind, s.stored(), s.confirmed())
			}
			if s.stepAt() <= s.clock.now {
				t.Errorf("after %s, a writer with nothing to do would not rest", name)
			}
		}
	}
}

func TestARegionThatOnlyReceivesConfirmsAtOnce(t *testing.T) {
	s := newScene(t)
	for i := range 3 {
		s.receive(batch.Events)
		if !s.confirmed() {
			t.Errorf("the confirmation of event %d waits", i)
		}
	}
}

func TestWaitingTicksNeverHoldUpTheLinks(t *testing.T) {
	s := newScene(t)
	s.makeBusy()
	for i := range 2 * maxQueuedBatches {
		s.receive(batch.Tick)
		if s.Full() != nil {
			t.Fatalf("the queue is full after %d ticks", i+1)
		}
	}
}
