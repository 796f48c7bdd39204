package main

import (
	"encoding/json"
	"errors"
	"testing"
)

func TestAfterAPartitionEachOrderShipsOnceUnlessCancelled(t *testing.T) {
	s := newShop(t)
	for _, region := range regions {
		s.start(s.worker(region))
	}
	s.mesh.Isolate("b")
	s.write("a", placed, "twin", "Lima")
	s.write("b", placed, "twin", "Lima")
	s.write("a", placed, "cancelled", "Oslo")
	s.write("b", cancelled, "cancelled", "Oslo")
	s.write("c", placed, "moved", "Rome")
	last := []string{s.write("c", changed, "moved", "Bern"), s.write("a", placed, "../plain", "Kyiv"), s.write("b", placed, "remote", "Baku")}
	s.must(s.mesh.Restart("a"))
	s.wantShipped(nil)
	s.mesh.Heal()
	for _, cursor := range last {
		s.settle(cursor)
	}
	s.wantShipped(regions, "../plain to Kyiv", "moved to Bern", "remote to Baku", "twin to Lima")
}

func TestACancelThatTheWorkerCouldNotSeeStopsTheShipment(t *testing.T) {
	s := newShop(t)
	s.write("a", placed, "o", "Lima")
	proceed := s.untilClaim("a")
	s.mesh.Isolate("b")
	s.write("b", cancelled, "o", "Lima")
	proceed()
	s.awaitClaim("a", "o")
	s.mesh.Heal()
	s.wantShipped([]string{"a"})
}

func TestAnAddressThatChangesAfterTheReadIsUsed(t *testing.T) {
	s := newShop(t)
	s.write("a", placed, "o", "Lima")
	proceed := s.untilClaim("a")
	s.write("a", changed, "o", "Bern")
	proceed()
	s.wantShipped([]string{"a"}, "o to Bern")
}

func TestAnOrderThatTwoRegionsClaimShipsOnce(t *testing.T) {
	s := newShop(t)
	s.settle(s.write("a", placed, "o", "Lima"))
	s.settle(s.write("b", placed, "o", "Bern"))
	proceedA, proceedB := s.untilClaim("a"), s.untilClaim("b")
	s.mesh.Isolate("b")
	proceedA()
	proceedB()
	s.awaitClaim("a", "o")
	s.awaitClaim("b", "o")
	s.mesh.Heal()
	s.wantShipped([]string{"a", "b"}, "o to Bern")
}

func TestAClaimedOrderShipsOnceDespiteCrashesAndALateCancel(t *testing.T) {
	s := newShop(t)
	s.write("a", placed, "o", "Lima")
	crash := errors.New("crash")
	for _, shipsFirst := range []bool{false, true} {
		w := s.worker("a")
		ship := w.ship
		w.ship = func(order string, details json.RawMessage) error {
			if shipsFirst {
				s.must(ship(order, details))
			}
			return crash
		}
		if err := w.run(t.Context()); !errors.Is(err, crash) {
			t.Fatal(err)
		}
		s.must(s.mesh.Restart("a"))
	}
	cancel := s.write("b", cancelled, "o", "Lima")
	s.settle(cancel)
	s.start(s.worker("a"))
	s.wantShipped([]string{"a"}, "o to Lima")
	s.wantCompensations("b", cancel, "order.cancel_rejected o")
	s.wantCompensations("a", cancel)
}
