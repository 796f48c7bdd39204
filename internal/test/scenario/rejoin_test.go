package scenario

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"replicator/client"
)

func TestARolledBackRegionRejoinsAndNothingIsLost(t *testing.T) {
	m := start(t, "a b c")
	m.publish("c", "s", events("common"))
	m.converge(1)
	putBack := m.copyDisk("c")
	must(t, m.Restart("c"))
	m.publish("c", "s", events("forgotten"))
	m.converge(2)
	putBack()
	m.Isolate("c")
	must(t, m.Restart("c"))
	m.publish("c", "s", events("new", "forgotten"))
	m.Heal()
	for _, region := range m.regions {
		m.eventually(m.alarmed(region, "link-refused", "older copy", "region rejoin"))
	}
	m.operate("a", "region rejoin", 0, "nothing was changed")
	m.rejoin("c")
	m.everywhere("common", "forgotten", "new")
	if _, err := os.Stat(filepath.Join(m.DataDir("c"), "journal")); !os.IsNotExist(err) {
		t.Errorf("the old journal is still there: %v", err)
	}
}

func TestTwoHistoriesOfARegionNeverBothSettle(t *testing.T) {
	m := start(t, "a b c")
	m.publish("c", "s", events("common"))
	m.converge(1)
	putBack := m.copyDisk("c")
	m.Isolate("b")
	must(t, m.Restart("c"))
	m.publish("c", "s", events("old"))
	m.holds("a", "s", 2)
	putBack()
	m.Isolate("a")
	m.Mend("b", "c")
	must(t, m.Restart("c"))
	m.publish("c", "s", events("new"))
	m.holds("b", "s", 2)
	m.Heal()
	for _, region := range m.regions {
		m.hurry(m.alarmed(region, "link-refused", "region rejoin"))
	}
	m.pass(2 * time.Second)
	for _, region := range m.regions {
		wantIDs(t, "settled in "+region, m.ids(region, "s", client.Query{Settled: true}), "common")
	}
	m.rejoin("c")
	m.everywhere("common", "old", "new")
}

func TestAStrandedWriteIsPublishedAgainAndJudgedByItsFirstStamp(t *testing.T) {
	m := start(t, "a b c")
	m.apply(lastWriterWins)
	m.publish("a", "orders", keyedWrite("place", "placed", "o1", ""))
	m.converge(1)
	m.Isolate("c")
	m.operate("a", "region remove c", 0)
	m.publish("a", "orders", keyedWrite("early change", "changed", "o2", ""))
	m.pass(time.Second)
	m.publish("c", "orders", keyedWrite("change", "changed", "o1", ""))
	m.publish("c", "orders", keyedWrite("stranded cancel", "cancelled", "o2", ""))
	m.pass(time.Second)
	cancel := m.publish("a", "orders", keyedWrite("cancel", "cancelled", "o1", ""))
	m.among("a b")
	m.settle(cancel.Cursor)

	m.Heal()
	m.among("a b c")
	m.hurry(m.alarmed("c", "removed", "region rejoin"))
	_, err := m.clients["c"].Publish(t.Context(), "orders", keyedWrite("late", "changed", "o1", ""))
	wantRefusal(t, err, 503, "has been removed")
	m.rejoin("c", "has removed it")
	m.converge(5)
	for _, region := range m.regions {
		wantIDs(t, "events in "+region, m.ids(region, "orders", client.Query{Settled: true}), "place", "early change", "cancel", "change", "stranded cancel")
		wantIDs(t, "keys in "+region, m.keys(region, client.KeysQuery{}), "o1 cancel true", "o2 stranded cancel true")
		wantIDs(t, "losers in "+region, column(m.raw(region, "sys.conflicts", client.Query{}), "data.loser.id"), "change", "early change")
	}
}

func TestAWipedRegionRejoinsFromStandby(t *testing.T) {
	m := start(t, "a b c")
	m.publish("c", "s", events("before"))
	m.converge(1)
	m.wipe("c")
	must(t, m.Admit("c"))
	m.eventually(m.inStandby("c", "waiting", "has run before", "region rejoin"))
	m.publish("a", "s", events("meanwhile"))
	m.rejoin("c", "no data")
	m.publish("c", "s", events("after", "before"))
	m.everywhere("before", "meanwhile", "after")
	m.operate("c", "region rejoin", 0, "nothing was changed")
}

func TestARejoinSurvivesRestartsAndKeepsWhatAWipedFounderTook(t *testing.T) {
	m := start(t, "a b c")
	m.publish("c", "s", events("before"))
	m.converge(1)
	m.wipe("c")
	must(t, m.Restart("c"))
	m.publish("c", "s", events("astray"))
	// Without b, the earlier c cannot be removed.
	must(t, m.Stop("b"))
	m.operate("c", "region rejoin --timeout 300ms", 1, "knows it from another data directory", "goes on by itself")
	must(t, m.Restart("c"))
	m.eventually(m.inStandby("c", "waiting", "waits for b"))
	_, err := m.clients["c"].Publish(t.Context(), "s", events("refused"))
	wantRefusal(t, err, 503, "in standby")
	must(t, m.Restart("b"))
	m.eventually(func() error { return unless(m.status("c").Standby == nil, "c is in standby") })
	m.everywhere("before", "astray")
	must(t, m.Restart("c"))
	m.everywhere("before", "astray")
}

func TestARegionThatStoredFarFutureStampsRejoins(t *testing.T) {
	m := start(t, "a b")
	m.eventually(m.healthy)
	m.Isolate("b")
	must(t, m.Stop("b"))
	m.clock.setWrong("b", time.Hour)
	must(t, m.Restart("b"))
	m.publish("b", "s", events("future"))
	m.Heal()
	m.eventually(m.alarmed("a", "clock-skew"))
	m.operate("b", "region rejoin", 1, "correct the wrong one first")
	must(t, m.Stop("b"))
	m.clock.setWrong("b", 0)
	must(t, m.Restart("b"))
	m.rejoin("b", "stored stamps")
	m.everywhere("future")
}
