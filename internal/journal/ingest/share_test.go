package ingest

import (
	"fmt"
	"testing"
	"time"

	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/event"
	"replicator/internal/journal/batch"
)

// withFree gives the writer a disk of 8 MiB, of which the given bytes are free.
func (s *scene) withFree(free int64) {
	s.opts.Space = func() (int64, int64, error) { return free, 8 << 20, nil }
	s.opts.VolumeFree = func() (int64, error) { return free, nil }
}

// offer publishes events in one request, and returns its refusal.
func (s *scene) offer(stream string, count int) error {
	s.Helper()
	events := make([]event.Event, count)
	for i := range events {
		var err error
		events[i], err = event.Parse(fmt.Appendf(nil, `{"specversion":"1.0","id":"%d-%d","source":"test","type":"test"}`, s.commits, i))
		if err != nil {
			s.Fatal(err)
		}
	}
	wait := s.Begin(stream, events)
	s.pass(time.Second)
	_, err := wait(s.Context())
	return err
}

func (s *scene) withGrowth(stream string, perEvent uint64) {
	rates := &Growths{ByStream: map[string]Growth{stream: {PerEvent: perEvent}}}
	s.opts.Growths = func() *Growths { return rates }
}

func TestARequestMustFitWithWhatTheRulesOfItsOwnStreamWillWrite(t *testing.T) {
	s := newScene(t)
	s.withFree(2 << 20)
	s.withGrowth("keyed", 2000)
	if err := s.offer("keyed", 1000); problem.KindOf(err) != problem.Unavailable {
		t.Errorf("2 MB of results in a share of 1 MiB: got %v", err)
	}
	if err := s.offer("plain", 1000); err != nil {
		t.Errorf("a stream that no rule reads: got %v", err)
	}
}

func TestARequestThatASmallPeerCanNeverTakeDoesNotLeaveTheShareUsedUp(t *testing.T) {
	s := newScene(t)
	s.withFree(8 << 20)
	s.withGrowth("keyed", 2000)
	s.opts.Members = func() member.Set { return member.Set{member.Of(s.opts.Self), member.Of(s.peer.Origin)} }
	s.peer.Share = 100 << 10
	s.receive(batch.Tick)
	if err := s.offer("keyed", 1000); problem.KindOf(err) != problem.Unavailable || s.CheckRoom() == nil {
		t.Fatalf("2 MB of results in a share of 100 KiB: got %v, and the room %v", err, s.CheckRoom())
	}
	s.pass(refusalAlarm)
	if err := s.CheckRoom(); err != nil {
		t.Errorf("with no refusal since: %v", err)
	}
}

func TestTheRoomThatAnAwayMemberWasOfferedStaysReserved(t *testing.T) {
	s := newScene(t)
	peer := member.Of(s.peer.Origin)
	s.opts.Members = func() member.Set { return member.Set{member.Of(s.opts.Self), peer} }
	// Of 7 MiB, 1 is the reserve, and each member is offered 3.
	s.withFree(7 << 20)
	s.pass(time.Second)
	s.peer.Held, s.peer.Share = s.opts.Journal.Heads(), 1<<30
	s.receive(batch.Tick)
	s.pass(time.Second)
	s.opts.Away = func() member.Set { return member.Set{peer} }
	for free, want := range map[int64]uint64{5 << 20: 1 << 20, 4 << 20: 0} {
		s.withFree(free)
		s.promised = nil // as after a restart
		s.pass(time.Second)
		if a, _ := s.Allowance(); a.Offer+10_000 < want || a.Offer > want+10_000 {
			t.Errorf("with %d bytes free, the region leaves itself %d; want about %d", free, a.Offer, want)
		}
	}
}

func TestEventsThatWaitCountUnderRulesThatComeIntoForceAfterThem(t *testing.T) {
	s := newScene(t)
	s.opts.Stored = func(batches []*batch.Batch) error {
		s.commits++
		s.owe(batches...)
		return nil
	}
	s.opts.Settled = func() batch.Heads { return nil }
	s.withFree(2 << 20)
	if err := s.offer("s", 1000); err != nil {
		t.Fatal(err)
	}
	s.withGrowth("s", 2000)
	if err := s.offer("s", 1); problem.KindOf(err) != problem.Unavailable {
		t.Errorf("got %v", err)
	}
}

func TestTicksThinOutOnAFullDiskUntilRoomReturns(t *testing.T) {
	s := newScene(t)
	s.withFree(900 << 10)
	ticksIn := func(d time.Duration) int {
		before := s.commits
		for range d / time.Second {
			s.pass(time.Second)
		}
		return s.commits - before
	}
	if ticks := ticksIn(time.Minute); ticks != 60 {
		t.Errorf("the first minute has %d ticks", ticks)
	}
	if ticks := ticksIn(2 * time.Hour); ticks < 200 || ticks > 350 {
		t.Errorf("two hours have %d ticks", ticks)
	}
	s.withFree(2 << 20)
	if ticks := ticksIn(10 * time.Second); ticks < 9 {
		t.Errorf("the ten seconds after room has returned have %d ticks", ticks)
	}
}

func TestOnlyARecordThatMendsMayUseTheLastOfTheReserve(t *testing.T) {
	for _, c := range []struct {
		free           int64
		mends, refused bool
	}{{600 << 10, false, false}, {400 << 10, false, true}, {400 << 10, true, false}, {100 << 10, true, true}} {
		s := newScene(t)
		s.withFree(c.free)
		wait := s.submit(&request{stream: "$topic", record: []byte("{}"), size: 2, mends: c.mends})
		s.pass(time.Second)
		if _, err := wait(t.Context()); (err != nil) != c.refused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestWhatIsOwedForKeysIsBounded(t *testing.T) {
	d, growth := debts{list: []debt{{}}}, Growth{PerEvent: 1, PerKey: maxForKeys / 2}
	for cost := range uint64(4) {
		d.add(cost+1, growth.of(0, 1))
	}
	if got, want := d.beyond(0), uint64(maxForKeys+4); got != want {
		t.Errorf("the backlog owes %d, want %d", got, want)
	}
	if got, want := d.beyond(3), uint64(maxForKeys/2+1); got != want {
		t.Errorf("its last event owes %d, want %d", got, want)
	}
}
