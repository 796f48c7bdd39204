package checker

import "testing"

func TestARejoinLosesNothing(t *testing.T) {
	finds(t, Durable, "event 2", func(h history) { h.both(); h.Joined("b"); h.final("a", a1) })
	finds(t, Durable, "event 2", func(h history) { h.both(); h.Joined("b"); h.DiskLost("a"); h.final("b") })
	passes(t, func(h history) { h.both(); h.Joined("b"); h.DiskLost("b"); h.final("a", a1) })
}

func TestARollbackLosesOnlyWhatCameAfterTheCopy(t *testing.T) {
	rollBack := func(h history) {
		h.publish("b", 1)
		disk := h.Copy("b")
		h.publish("b", 2)
		h.RolledBack(disk)
	}
	passes(t, func(h history) { rollBack(h); h.final("a", ev(1, "b", 1, 1)) })
	finds(t, Durable, "event 1", func(h history) { rollBack(h); h.final("a") })
}

func TestALostDiskExcusesNoDisorderOfWhatHadSettled(t *testing.T) {
	first, second := ev(1, "b", 1, 1), ev(2, "b", 2, 2)
	lose := func(h history) {
		h.publish("b", 1)
		h.publish("b", 2)
		h.read(settled, "a", first, second)
		h.DiskLost("b")
	}
	finds(t, Causal, "after number 2", func(h history) { lose(h); h.read(live, "a", second, first) })
	passes(t, func(h history) { // a new history numbers its events anew
		lose(h)
		h.Joined("b")
		h.publish("b", 3)
		h.read(live, "a", first, second, ev(3, "b", 1, 3))
	})
}

func TestOnlyACursorFromAForkMaySkipTheOtherBranch(t *testing.T) {
	skips := func(regions ...string) func(history) {
		return func(h history) {
			h.publish("b", 2)
			h.read(settled, "a", b2)
			h.DiskLost("b")
			h.Forked("b")
			r := h.Reader(live)
			for _, region := range regions {
				page(r, region)
			}
		}
	}
	passes(t, skips("b", "a"))
	finds(t, Durable, "without event 2", skips("a"))
}

func TestAStrandedCommandIsExcusedOnlyIfItIsReportedOrLost(t *testing.T) {
	strays := func(h history) {
		h.end(nil)
		h.Ledger([]Order{{Saga: "g", ID: "k", InEffect: []string{"pay"}, Commands: []string{"c1"}}})
	}
	finds(t, Once, "have [pay] in effect", strays)
	passes(t, func(h history) {
		strays(h)
		h.read(Feed{Stream: "sys.rejected"}, "a", `{"id":"r","data":{"event":{"data":{"command":"c1"}}}}`)
	})
}
