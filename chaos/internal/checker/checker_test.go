package checker

import (
	"errors"
	"strings"
	"testing"
	"time"

	"replicator/internal/base/wire"
)

func TestASoundHistoryHoldsAndAnEmptyOneProvesNothing(t *testing.T) {
	sound := judge(func(h history) {
		h.end(nil)
		h.Heap("a", 100, second(0))
		h.Fault(Fault{Kind: Down, Region: "b"}, second(0))
		h.Status(alarmed(wire.Peer{Region: "b", State: wire.PeerDown}), second(20))
	})
	for i, empty := range judge(func(history) {}) {
		if sound[i].Outcome != Held || empty.Outcome != NotExercised {
			t.Errorf("sound: %v, empty: %v", sound[i], empty)
		}
	}
}

func TestLostAndInventedEventsAreFound(t *testing.T) {
	finds(t, Durable, "event 2 of s was acknowledged", func(h history) { h.both(); h.final("a", a1) })
	finds(t, Durable, "event 1 of s was read", func(h history) { h.send("a", 1); h.read(live, "a", a1); h.final("b") })
	finds(t, Durable, "known to hold", func(h history) { h.both(); h.read(live, "a") })
	finds(t, Durable, "nobody sent:", func(h history) { h.read(live, "a", ev(11, "a", 1, 1)) })
	finds(t, Durable, "to that stream", func(h history) { h.both(); h.read(Feed{Stream: "t"}, "a", a1) })
	finds(t, Durable, "to its origin", func(h history) { h.both(); h.read(live, "a", ev(1, "b", 1, 1)) })
	finds(t, Durable, "differs", func(h history) { h.both(); h.read(live, "a", strings.Replace(a1, ":1}", ":1.0}", 1)) })
	finds(t, Durable, "read before as", func(h history) { h.both(); h.read(live, "a", a1); h.read(live, "b", ev(1, "a", 5, 1)) })
	finds(t, Durable, "all the same", func(h history) {
		h.send("a", 1).Failed(errors.New("Nothing was stored"), second(1))
		h.read(live, "a", a1)
	})
	finds(t, Durable, "in part", func(h history) { h.send("a", 1, 2).Failed(errors.New("EOF"), second(1)); h.final("a", a1) })
	passes(t, func(h history) { // a publish that is acknowledged while the read is under way
		read := h.Reader(live).Begin("a")
		h.both()
		read.Got(nil)
	})
}

func TestRepeatsAreFound(t *testing.T) {
	twin := ev(1, "b", 1, 2)
	twins := func(h history) { h.publish("a", 1); h.publish("b", 1) }
	finds(t, Once, "twice", func(h history) { twins(h); h.read(live, "a", a1, twin) })
	finds(t, Once, "twice", func(h history) { twins(h); page(h.read(settled, "a", a1), "b", twin) })
	finds(t, Once, "twice", func(h history) { twins(h); page(h.read(live, "a", a1), "b", a1) })
	passes(t, func(h history) { twins(h); page(h.read(live, "a", a1), "b", twin) })
	finds(t, Once, "already held", func(h history) { h.publish("a", 1); h.publish("a", 1) })
	finds(t, Once, "stored before", func(h history) { h.send("a", 1).Answered(wire.Receipt{Duplicates: 1}) })
	finds(t, Once, "0 accepted", func(h history) { h.send("a", 1).Answered(wire.Receipt{}) })
	finds(t, Once, "counts 3", func(h history) { h.end(func(s *State) { s.Digest.Events = 3 }) })
}

func TestEventsOutOfOrderAreFound(t *testing.T) {
	// b is sent event 2, for the stream, after event 1 was read from it.
	chain := func(h history, stream string) {
		h.publish("a", 1)
		h.read(live, "b", a1)
		h.Send(Publish{Region: "b", Stream: stream, Numbers: []uint32{2}}, second(0))
	}
	passes(t, func(h history) { h.both(); h.read(live, "b", b2, a1) })
	finds(t, Causal, "held the former", func(h history) { chain(h, "s"); h.read(live, "a", b2, a1) })
	finds(t, Causal, "after number 2", func(h history) { h.publish("a", 1, 2); h.read(live, "a", ev(2, "a", 2, 1), a1) })
	finds(t, Causal, "already held", func(h history) { chain(h, "t"); h.read(Feed{Stream: "t"}, "b", ev(2, "b", 1, 1)) })
	finds(t, Causal, "accepted after it", func(h history) {
		h.publish("a", 1)
		h.Send(Publish{Region: "a", Stream: "t", Numbers: []uint32{2}}, second(0))
		h.read(Feed{Stream: "t"}, "b", ev(2, "a", 2, 2))
		h.read(live, "b")
	})
	finds(t, Convergent, "at place 0", func(h history) { h.both(); h.read(settled, "a", a1); h.read(settled, "b", b2) })
	finds(t, Convergent, "after an event stamped", func(h history) { h.both(); h.read(settled, "a", b2, a1) })
	finds(t, Final, "at place 0", func(h history) { h.both(); h.read(settled, "a", b2); h.read(settled, "a", a1) })
}

func TestAWrongFinalStateIsFound(t *testing.T) {
	ends := func(p Promise, words string, change func(*State)) {
		t.Helper()
		finds(t, p, words, func(h history) { h.end(change) })
	}
	ends(Convergent, "has the digest", func(s *State) { s.Digest.Digest = "e" })
	ends(Convergent, "derived streams", func(s *State) { s.Digests.Streams = map[string]wire.Digest{"sys.late": {Events: 1}} })
	ends(Once, "add up to 3.000", func(s *State) { s.Windows["w"] = result("2", "3.0000000000000000001", 0) })
	ends(Once, "add up to", func(s *State) { s.Windows = nil })
	ends(Once, "no events", func(s *State) { s.Windows["w"][0].Key = []string{"x"} })
	ends(Convergent, "revision 1", func(s *State) { s.Windows["w"][0].Revision = 1 })
	ends(Convergent, "last writer", func(s *State) { s.Keys["s"][0] = key(a1, 1) })
	ends(Convergent, "has the value", func(s *State) { s.Keys["s"][0] = key(b2, 1) })
	ends(Convergent, "absent", func(s *State) { s.Keys = nil })
	ends(Convergent, "tag x", func(s *State) { s.Keys["s"][0].ETag = "x" })
	ends(Once, "is compensated", func(s *State) { s.Sagas[0].State = "compensated" })
	ends(Loud, "no alarm", func(s *State) { s.Sagas[0].State = "stuck" })
	ends(Loud, "still running", func(s *State) { s.Sagas[0].State = "running" })
	ends(Loud, "does not know", func(s *State) { s.Sagas = nil })
	finds(t, Once, "have [pay] in effect", func(h history) { h.end(nil); h.Ledger([]Order{{Saga: "g", ID: "k", InEffect: []string{"pay"}}}) })
}

func TestAChangeToASettledResultIsFound(t *testing.T) {
	conflicts, compensations, window := Feed{Stream: "sys.conflicts"}, Feed{Stream: "sys.compensations"}, Feed{Stream: "window.w"}
	lost, undo := `{"id":"c","data":{"loser":`+a1+`}}`, `{"id":"u","causationid":"1"}`
	conflict := func(h history) { h.end(nil); h.read(conflicts, "a", lost); h.read(compensations, "a", undo) }
	passes(t, conflict)
	finds(t, Final, "then lost", func(h history) { conflict(h); h.Key("a", "s", key(a1, 1)) })
	finds(t, Final, "gone back", func(h history) { h.end(func(s *State) { s.Keys["s"][0] = key(a1, 1) }); h.Key("b", "s", key(b2, 2)) })
	finds(t, Once, "compensated: false", func(h history) { h.end(nil); h.read(conflicts, "a", lost) })
	finds(t, Once, "compensated twice", func(h history) { h.both(); h.read(compensations, "a", undo, `{"id":"v","causationid":"1"}`) })
	finds(t, Once, "two homes", func(h history) {
		home := Feed{Stream: "sys.compensations", Home: true}
		h.read(home, "a", undo)
		h.read(home, "b", undo)
	})
	finds(t, Convergent, "differs", func(h history) { conflict(h); h.read(conflicts, "b", undo) })
	finds(t, Final, "differs", func(h history) { conflict(h); h.read(conflicts, "a", undo) })
	finds(t, Final, "got 0 events", func(h history) { conflict(h); h.read(conflicts, "a").Finish() })
	finds(t, Final, "and had 1 events", func(h history) { h.Windows("a", "w", result("1", "1", 0)); h.end(nil) })
	finds(t, Final, "withdrawn", func(h history) { h.Windows("a", "w", result("3", "4", 1)); h.end(nil) })
	finds(t, Final, "where 1 was due", func(h history) { h.read(window, "a", `{"id":"x","data":{}}`, `{"id":"y","data":{}}`) })
	finds(t, Loud, "does not end with", func(h history) { h.end(nil); h.read(window, "a").Finish() })
	finds(t, Once, "no lateness", func(h history) {
		h.end(nil)
		h.read(Feed{Stream: "sys.late"}, "a", `{"id":"l","data":{"rule":"w","event":`+a1+`}}`)
	})
}

func TestOnlyALateEventGoesToSysLate(t *testing.T) {
	late := func(stamp int) func(history) {
		return func(h history) {
			h.cfg.Windows[0].Lateness, h.cfg.Keyed, h.cfg.Sagas = 5*time.Second, nil, nil
			h.publish("a", 1)
			h.final("a", ev(1, "a", 1, stamp))
			h.read(Feed{Stream: "sys.late"}, "a", `{"id":"l","data":{"rule":"w","event":`+a1+`}}`)
			h.State("a", State{Digest: wire.Digest{Events: 1}})
		}
	}
	passes(t, late(15))
	finds(t, Once, "takes it until", late(14))
}

func alarmed(peers ...wire.Peer) wire.Status {
	return wire.Status{Region: "a", Peers: peers, Alarms: []wire.Alarm{{Code: "link-down"}}}
}

func TestAFaultMustBeNoticedAndExcusesOnlyItsOwnFailures(t *testing.T) {
	fail := func(h history, why string) { h.send("a", 1).Failed(errors.New(why), second(1)) }
	healthy := func(h history, at int) { h.Status(wire.Status{Region: "a"}, second(at)) }
	link := Fault{Kind: LinkDown, Region: "a", Peer: "b"}
	finds(t, Available, "EOF", func(h history) { h.Fault(link, second(0)); fail(h, "EOF") })
	finds(t, Available, "EOF", func(h history) { h.Fault(Fault{Kind: Down, Region: "a"}, second(-5))(second(-1)); fail(h, "EOF") })
	passes(t, func(h history) { fail(h, "EOF"); h.Fault(Fault{Kind: Down, Region: "a"}, second(1)) })
	const full = "nothing was stored: the request needs up to 1 KiB"
	passes(t, func(h history) { h.Fault(Fault{Kind: SmallDisk, Region: "b"}, second(0)); fail(h, full) })
	finds(t, Available, "needs up to", func(h history) { fail(h, full); h.Fault(Fault{Kind: SmallDisk, Region: "b"}, second(2)) })
	finds(t, Available, "is stopping", func(h history) { fail(h, "the region is stopping") })
	for _, status := range []wire.Status{
		alarmed(wire.Peer{Region: "b", State: wire.PeerUp}, wire.Peer{Region: "c", State: wire.PeerDown}),
		alarmed(wire.Peer{Region: "b", State: wire.PeerCatchingUp}),
		{Region: "a", Peers: []wire.Peer{{Region: "b", State: wire.PeerDown}}},
	} {
		finds(t, Loud, "a broken link from b", func(h history) { h.Fault(link, second(0)); h.Status(status, second(11)) })
	}
	finds(t, Loud, "11s of a broken link", func(h history) { h.Fault(link, second(0)); healthy(h, 11) })
	finds(t, Loud, "b being down", func(h history) { h.Fault(Fault{Kind: Down, Region: "b"}, second(0)); healthy(h, 11) })
	passes(t, func(h history) { h.Fault(link, second(0))(second(20)); healthy(h, 9); healthy(h, 21) })
	passes(t, func(h history) { h.Fault(link, second(0)); h.SetMember("b", false); healthy(h, 11) })
	finds(t, Loud, "without saying", func(h history) { h.Stopped("a", "\n") })
	finds(t, Loud, "crashed", func(h history) { h.Stopped("a", "panic: nil map") })
	finds(t, Bounded, "heap", func(h history) { h.Heap("a", 101, second(0)) })
}

func TestALostDiskExcusesOnlyWhatNoOtherDiskHeld(t *testing.T) {
	passes(t, func(h history) { h.both(); h.DiskLost("b"); h.final("a", a1); h.final("b", a1) })
	passes(t, func(h history) { h.both(); h.SetMember("b", false); h.final("a", a1, b2); h.final("b") })
	passes(t, func(h history) { // published again, out of order
		h.publish("b", 1)
		h.publish("b", 2)
		h.DiskLost("b")
		h.final("a", ev(2, "b", 2, 2), ev(1, "a", 1, 3))
	})
	finds(t, Durable, "event 2", func(h history) { h.both(); h.DiskLost("b"); h.final("a", a1, b2); h.final("b", a1) })
	finds(t, Durable, "event 2", func(h history) { h.both(); h.read(live, "a", b2); h.DiskLost("b"); h.final("a", a1) })
	finds(t, Durable, "event 2", func(h history) {
		h.Send(Publish{Region: "b", Stream: "s", Numbers: []uint32{2}, Ack: AckRemote}, second(0)).Answered(wire.Receipt{Accepted: 1})
		h.DiskLost("b")
		h.final("a")
	})
}

func TestOnlyAChosenEventLosesAgain(t *testing.T) {
	loses := func(policy, again string) func(history) {
		return func(h history) {
			h.cfg.Keyed = []Keyed{{Stream: "s", Policy: policy}}
			h.both()
			h.read(Feed{Stream: "sys.conflicts"}, "a", `{"id":"c","data":{"loser":`+a1+`}}`, `{"id":"d","data":{"loser":`+again+`}}`)
		}
	}
	chosen := ev(1, "b", 7, 9) // in the place of the decision
	passes(t, loses("manual", chosen))
	finds(t, Once, "loser twice", loses("manual", a1))
	finds(t, Once, "loser twice", loses("last-writer-wins", chosen))
}
