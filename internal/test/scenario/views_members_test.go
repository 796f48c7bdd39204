package scenario

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/mesh/versions"
	"replicator/internal/node"
)

func TestAnAwayMemberIsRemovedAndRejoins(t *testing.T) {
	m := start(t, "a b c")
	m.apply("suspend_after: 2s\n" + usageRule("tumbling: 1s, out_of_order: 1s, idle_after: 1s"))
	counted, stranded := usage{"counted", "used", "acme", m.clock.Wall(), "1"}, usage{"stranded", "used", "acme", m.clock.Wall(), "20"}
	m.Isolate("c")
	m.publish("c", "usage", encode(stranded))
	m.publish("a", "usage", encode(counted))
	m.eventually(m.awayIs(m.without("c"), "c"))
	m.operate("a", "region remove c", 0)
	survivors := m.only("a b")
	m.eventually(m.awayIs(survivors.regions))
	survivors.converge(1)
	survivors.wantResults("usage", batchResults(time.Second, []usage{counted})...)

	m.Heal()
	m.eventually(m.alarmed("c", "removed"))
	m.rejoin("c")
	m.eventually(m.awayIs(m.regions))
	m.converge(2)
	m.wantResults("usage", batchResults(time.Second, []usage{counted, stranded})...)

	// The new c is needed for a majority.
	m.Isolate("a")
	m.publish("c", "s", events("without a"))
	m.eventually(m.hasSettled("b", "s", "without a"))
	m.Heal()
	m.eventually(m.awayIs(m.regions))
	m.converge(3)
}

func TestAnAwayMemberThatLostItsDiskRejoins(t *testing.T) {
	m := start(t, "a b c")
	m.apply(byHandOnly)
	m.publish("c", "s", events("before"))
	m.converge(1)
	m.wipe("c")
	m.suspend("c")
	m.publish("a", "s", events("meanwhile"))
	m.eventually(m.hasSettled("b", "s", "before", "meanwhile"))
	must(t, m.Admit("c"))
	m.rejoin("c")
	m.eventually(m.awayIs(m.regions))
	m.publish("c", "s", events("after", "before"))
	m.everywhere("before", "meanwhile", "after")
}

func TestAnAdditionAndAnUpgradeWaitUntilNobodyIsAway(t *testing.T) {
	var upgraded atomic.Bool
	next := versions.Supported()
	next.Semantics++
	m := start(t, "a b c", func(o *node.Options) {
		if upgraded.Load() {
			o.Seams.Supports = next
		}
	})
	m.apply(byHandOnly)
	m.Isolate("c")
	m.publish("c", "s", events("late"))
	m.suspend("c")
	m.publish("a", "s", events("prompt"))
	m.eventually(m.hasSettled("b", "s", "prompt"))
	_, err := m.clients["a"].AddRegion(t.Context(), client.Addition{Region: "d", Addresses: []string{m.Address("d")}}, client.ChangeOptions{})
	wantRefusal(t, err, 409, "away")

	// Every member announces the new version, so that only the absence is in the way.
	m.Heal()
	upgraded.Store(true)
	for _, region := range m.regions {
		must(t, m.Restart(region))
	}
	m.eventually(func() error {
		for _, of := range m.status("a").Versions.Members {
			if of.Semantics != next.Semantics {
				return unless(false, "a has the announcement %+v", of)
			}
		}
		return nil
	})
	_, err = m.clients["a"].FinalizeUpgrade(t.Context(), client.ChangeOptions{})
	wantRefusal(t, err, 409, "away")
	if s := m.status("a"); s.Epoch != 0 || s.Versions.Semantics == next.Semantics {
		t.Fatalf("a refusal has changed the mesh: %+v", s)
	}

	m.resume("c")
	m.operate("a", "upgrade finalize", 0)
	must(t, m.Admit("d"))
	m.operate("a", "region add d "+m.Address("d"), 0)
	m.among("a b c d")
	m.eventually(func() error { return unless(m.httpStatus("d", "/readyz") == http.StatusOK, "d is not ready") })
	m.everywhere("prompt", "late")
	must(t, m.hasSettled("d", "s", "prompt", "late")())
	wantIDs(t, "changes of view in d", m.viewChanges("d"), "region-suspended c", "region-readmitted c")
}

// Five members can spare two, so the snapshot is taken while its own region is away, and another too.
func TestANewRegionStartsFromASnapshotThatWasTakenWhileMembersWereAway(t *testing.T) {
	m := start(t, "a b c d")
	m.apply("suspend_after: 2s")
	m.eventually(func() error {
		_, err := m.clients["a"].AddRegion(t.Context(), client.Addition{Region: "e", Addresses: []string{m.Address("e")}}, client.ChangeOptions{})
		return unless(len(m.status("a").Members) == 5, "e has not been added: %v", err)
	})
	m.Isolate("d")
	m.Partition("d", "e")
	m.publish("d", "s", events("late", "twin"))
	m.publish("a", "s", events("prompt", "twin"))
	m.eventually(m.awayIs(m.without("d"), "d", "e"))
	m.eventually(m.hasSettled("b", "s", "prompt", "twin"))

	must(t, m.Admit("e"))
	m.among("a b c d e")
	m.eventually(m.awayIs(m.without("d"), "d"))
	m.publish("e", "s", events("new"))
	m.eventually(m.hasSettled("e", "s", "prompt", "twin", "new"))
	m.Heal()
	m.eventually(m.awayIs(m.regions))
	m.converge(4)
	for _, region := range m.regions {
		must(t, m.hasSettled(region, "s", "prompt", "twin", "new", "late")())
	}
}
