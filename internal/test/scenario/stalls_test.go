package scenario

import (
	"errors"
	"slices"
	"testing"
	"time"

	"replicator/client"
)

func TestARingOfRemovalsSaysHowToEndIt(t *testing.T) {
	m := start(t, "a b c")
	m.eventually(m.healthy)
	m.Isolate("a")
	m.Isolate("b")
	for by, lost := range map[string]string{"a": "b", "b": "c", "c": "a"} {
		_, err := m.clients[by].RemoveRegions(t.Context(), client.Removal{Regions: []string{lost}}, client.ChangeOptions{Timeout: time.Millisecond})
		must(t, err)
	}
	m.Heal()
	for _, region := range m.regions {
		m.hurry(m.alarmed(region, "removal-blocked", "region remove --force"))
	}
	must(t, m.Stop("b"))
	must(t, m.Stop("c"))
	m.operate("a", "region remove --force b c", 0)
	m.among("a")
	m.hurry(m.healthy)
}

func TestCrossedRemovalsAreOneAlarm(t *testing.T) {
	m := start(t, "a b c d")
	m.eventually(m.healthy)
	must(t, errors.Join(m.Stop("b"), m.Stop("d")))
	m.Isolate("a")
	for by, lost := range map[string]string{"a": "b", "c": "d"} {
		_, err := m.clients[by].RemoveRegions(t.Context(), client.Removal{Regions: []string{lost}}, client.ChangeOptions{Timeout: time.Millisecond})
		must(t, err)
	}
	m.hurry(m.alarmed("a", "removal-blocked", "waits for"))
	m.Heal()
	m.hurry(m.alarmed("a", "removal-blocked", "cannot agree"))
	blocked := slices.DeleteFunc(m.status("a").Alarms, func(a client.Alarm) bool { return a.Code != "removal-blocked" })
	must(t, unless(len(blocked) == 1, "a has the alarms %v, want one", blocked))
	must(t, m.Stop("c"))
	m.operate("a", "region remove --force b c d", 0)
	m.among("a")
	m.hurry(m.healthy)
}

func TestAWipedFounderHearsOfItFromAMemberThatItNeverKnew(t *testing.T) {
	m := start(t, "a b")
	m.eventually(m.healthy)
	must(t, m.Admit("c"))
	m.operate("a", "region add c "+m.Address("c"), 0)
	m.among("a b c")
	m.hurry(m.healthy)
	must(t, m.Stop("b"))
	m.wipe("a")
	must(t, m.Restart("a"))
	for _, region := range []string{"a", "c"} {
		m.hurry(m.alarmed(region, "link-refused", "region rejoin"))
	}
}

func TestRulesMayGoOnNamingARemovedRegion(t *testing.T) {
	m := start(t, "a b c")
	m.eventually(m.healthy)
	must(t, m.Stop("c"))
	m.operate("a", "region remove c", 0)
	m.among("a b")
	m.apply("streams: {orders: {conflicts: {policy: region-priority, order: [c, a, b]}}}\n")
}
