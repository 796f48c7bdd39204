package scenario

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"replicator/client"
)

func TestSurvivorsSettleAllThatEitherHeldAndWindowsCloseAgain(t *testing.T) {
	m := start(t, "a b c")
	m.apply(usageRule("tumbling: 1s, out_of_order: 1s, idle_after: 1s"))
	var list []usage
	for _, id := range numbered("u", 100) {
		list = append(list, usage{id, "used", "acme", m.clock.Wall(), "2"})
	}
	m.publish("c", "usage", encode(list[:90]...), client.WithAck(client.AckAll))
	m.Isolate("b")
	m.publish("c", "usage", encode(list[90:]...), client.WithAck(client.AckRemote))
	must(t, m.Stop("c"))
	m.among("a b")
	m.pass(4 * time.Second)
	m.holds("b", "usage", 90)
	if m.closed("usage")() == nil {
		t.Fatal("the windows closed without c")
	}

	m.operate("a", "region remove c --dry-run", 0, "must agree, and so be reachable: a, b", "holds 100 events of c", "stranded")
	if removing := m.status("a").Removing; len(removing) > 0 {
		t.Fatalf("a dry run began to remove %s", removing)
	}
	m.eventually(func() error {
		change, err := m.clients["a"].RemoveRegions(t.Context(), client.Removal{Regions: []string{"c"}}, client.ChangeOptions{Timeout: 100 * time.Millisecond})
		must(t, err)
		return unless(change.State == "pending" && slices.Equal(change.WaitingFor, []string{"b"}), "got %+v", change)
	})
	m.operate("a", "region remove c --timeout 100ms", 1, "is stored, and waits for b")
	if out := strings.Join(strings.Fields(m.operate("a", "status", 0)), " "); !containsAll(out, []string{"Epoch: 0", "Removing: c"}) {
		t.Fatalf("the status hides the removal: %s", out)
	}
	m.Heal()
	m.hurry(m.closed("usage"))
	m.converge(100)
	m.wantResults("usage", batchResults(time.Second, list)...)
	m.hurry(m.healthy)
}

func TestOfTwoRemovalsThatCrossAtMostOneSucceeds(t *testing.T) {
	m := start(t, "a b c")
	m.eventually(m.healthy)
	m.Partition("a", "c")
	var trying sync.WaitGroup
	for by, lost := range map[string]string{"a": "c", "c": "a"} {
		trying.Go(func() {
			// The loser may be refused, or left pending.
			_, _ = m.clients[by].RemoveRegions(t.Context(), client.Removal{Regions: []string{lost}}, client.ChangeOptions{Timeout: 500 * time.Millisecond})
		})
	}
	trying.Wait()
	m.hurry(func() error { return unless(m.status("b").Epoch == 1, "b has not taken a side") })
	members := m.status("b").Members
	loser := map[bool]string{true: "c", false: "a"}[slices.Contains(members, "a")]
	m.Heal()
	m.hurry(m.alarmed(loser, "removed"))
	if s := m.status(loser); len(members) != 2 || !slices.Contains(s.Members, members[0]) || !slices.Contains(s.Members, members[1]) {
		t.Fatalf("b has the members %s, and %s has %s", members, loser, s.Members)
	}
	m.rejoin(loser)
	m.publish(loser, "s", events("x"))
	m.everywhere("x")
}

func TestOneOfTwoRegionsGoesOnAloneByForce(t *testing.T) {
	m := start(t, "a b")
	m.publish("b", "s", events("before"), client.WithAck(client.AckAll))
	must(t, m.Stop("b"))
	m.publish("a", "s", events("after"))
	m.operate("a", "region remove b --force", 0, "Removed b", "a is the heir")
	m.among("a")
	m.everywhere("before", "after")
}

func TestForceOnBothSidesRaisesAnAlarmOnContact(t *testing.T) {
	m := start(t, "a b")
	m.eventually(m.healthy)
	m.Partition("a", "b")
	for by, lost := range map[string]string{"a": "b", "b": "a"} {
		m.publish(by, "s", events("from-"+by))
		m.operate(by, "region remove --force "+lost, 0)
	}
	m.Heal()
	for _, region := range m.regions {
		m.hurry(m.alarmed(region, "split-mesh", "have removed each other"))
		wantIDs(t, "in "+region, m.ids(region, "s", client.Query{}), "from-"+region)
	}
	m.rejoin("b", "a has removed it")
	m.everywhere("from-a", "from-b")
}

func TestTheLargerSideOfASplitCanRejoinTheSmaller(t *testing.T) {
	m := start(t, "a b c")
	m.eventually(m.healthy)
	m.Isolate("c")
	m.operate("a", "region remove c", 0)
	m.operate("c", "region remove a b --force", 0)
	for _, region := range m.regions {
		m.publish(region, "s", events("from-"+region))
	}
	m.holds("b", "s", 2)
	m.Heal()
	m.hurry(m.alarmed("a", "split-mesh", "a and c"))
	m.rejoin("a", "c has removed it")
	m.rejoin("b")
	m.everywhere("from-a", "from-b", "from-c")
}

func TestTheHeirDrainsALostRegionsConsumer(t *testing.T) {
	m := start(t, "a b c")
	home, inherited := client.Query{Home: true, Settled: true}, client.Query{Home: true, Settled: true, HomeOf: "c", Consumer: "worker-c"}
	m.publish("c", "s", events("done"))
	m.converge(1)
	_, cursor := m.read("c", "s", home)
	must(t, m.clients["c"].SetConsumer(t.Context(), "s", client.Query{Consumer: "worker-c"}, cursor))
	m.publish("c", "s", events("left"))
	m.converge(2)
	m.publish("b", "s", append(events("own"), eventWith("for-c", "homeregion", "c")))
	m.converge(4)
	must(t, m.Stop("c"))
	m.operate("a", "region remove c --heir b", 0, "b is the heir")
	m.among("a b")
	m.eventually(m.healthy)

	wantIDs(t, "what is left for c's worker", m.ids("b", "s", inherited), "left", "for-c")
	wantIDs(t, "home in the heir", m.ids("b", "s", home), "done", "left", "own", "for-c")
	wantIDs(t, "home in the other", m.ids("a", "s", home))
	_, err := m.clients["a"].Read(t.Context(), "s", inherited)
	wantRefusal(t, err, 409, "the heir of c is b")
	m.operate("b", "tail s --order settled --scope home --home c --consumer worker-c --follow=false --json", 0, `"left"`, `"for-c"`)
	wantIDs(t, "after the drain", m.ids("b", "s", inherited))
}
