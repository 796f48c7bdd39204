package scenario

import (
	"encoding/json"
	"testing"
	"time"

	"replicator/client"
)

func TestTwinsAreDeliveredOnce(t *testing.T) {
	m := start(t, "a b c")
	m.eventually(m.healthy)
	m.Isolate("b")
	wantReceipt(t, m.publish("a", "s", events("only-a", "twin")), 2, 0)
	wantReceipt(t, m.publish("b", "s", events("twin", "only-b")), 2, 0)
	_, fromA := m.read("a", "s", client.Query{})
	_, fromB := m.read("b", "s", client.Query{})
	m.Heal()
	m.converge(3)

	for _, region := range m.regions {
		settled, _ := m.read(region, "s", client.Query{Settled: true, Limit: 1})
		wantIDs(t, "settled in "+region, idsOf(settled), "only-a", "twin", "only-b")
		if settled[1].OriginRegion != "a" {
			t.Errorf("%s settled the later twin, from %s", region, settled[1].OriginRegion)
		}
		wantIDs(t, "live in "+region, sorted(m.ids(region, "s", client.Query{Limit: 1})), "only-a", "only-b", "twin")
		wantIDs(t, "a's reader in "+region, m.ids(region, "s", client.Query{Cursor: fromA}), "only-b")
		wantIDs(t, "b's reader in "+region, m.ids(region, "s", client.Query{Cursor: fromB}), "only-a")
	}
	wantIDs(t, "at home in a", m.ids("a", "s", client.Query{Settled: true, Home: true}), "only-a", "twin")
	wantIDs(t, "at home in b", m.ids("b", "s", client.Query{Settled: true, Home: true}), "only-b")
	m.eventually(m.healthy)
}

func TestTwinsThatDifferRaiseAnAlarm(t *testing.T) {
	m := start(t, "a b")
	m.Partition("a", "b")
	m.publish("a", "s", []json.RawMessage{eventWith("twin", "data", "first")})
	m.publish("b", "s", []json.RawMessage{eventWith("twin", "data", "second")})
	m.Heal()
	m.converge(1)
	for _, region := range m.regions {
		m.eventually(m.alarmed(region, "twins-differ", `"twin"`, "other content"))
		if got, _ := m.read(region, "s", client.Query{Settled: true}); len(got) != 1 || string(got[0].Data) != `"first"` {
			t.Errorf("%s settled %+v", region, got)
		}
	}
}

func TestAnIDIsNewAgainAfterTheDedupWindow(t *testing.T) {
	const window = 30 * time.Second
	m := start(t, "a b")
	m.retain(window)
	m.publish("a", "s", events("x"))
	m.converge(1)
	wantReceipt(t, m.publish("b", "s", events("x")), 0, 1)
	wantReceipt(t, m.publish("b", "another-stream", events("x")), 1, 0)
	_, live := m.read("a", "s", client.Query{})
	_, settled := m.read("a", "s", client.Query{Settled: true})

	m.pass(window)
	wantReceipt(t, m.publish("b", "s", events("x")), 1, 0)
	m.converge(3)
	for _, region := range m.regions {
		wantReceipt(t, m.publish(region, "s", events("x")), 0, 1)
		wantIDs(t, "live in "+region, m.ids(region, "s", client.Query{Cursor: live}), "x")
		wantIDs(t, "settled in "+region, m.ids(region, "s", client.Query{Cursor: settled, Settled: true}), "x")
	}
}

func TestTwinsCountOnceAfterAnOutageLongerThanTheWindow(t *testing.T) {
	const window = 10 * time.Second
	m := start(t, "a b")
	m.retain(window)
	m.eventually(m.healthy)
	m.Partition("a", "b")
	m.publish("a", "s", events("twin"))
	m.publish("b", "s", events("twin", "y"))
	m.pass(3 * window)
	must(t, m.Restart("a"))
	m.Heal()
	m.converge(2)
}

func TestADroppedTwinDoesNotProlongTheWindow(t *testing.T) {
	const window = 40 * time.Second
	m := start(t, "a b")
	m.retain(window)
	m.Partition("a", "b")
	m.publish("a", "s", events("x"))
	expiry := m.clock.Elapsed() + window
	m.pass(window / 2)
	wantReceipt(t, m.publish("b", "s", events("x")), 1, 0)
	m.Heal()
	m.hurry(m.healthy)
	m.converge(1)
	_, cursor := m.read("a", "s", client.Query{})

	m.pass(expiry - m.clock.Elapsed())
	wantReceipt(t, m.publish("b", "s", events("x")), 1, 0)
	m.converge(2)
	wantIDs(t, "live in a", m.ids("a", "s", client.Query{Cursor: cursor}), "x")
	wantReceipt(t, m.publish("a", "s", events("x")), 0, 1)
}
