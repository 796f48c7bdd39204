package scenario

import (
	"os"
	"testing"
)

func TestLostStateIsRebuiltThroughChangesOfViewAndOfMembers(t *testing.T) {
	m := start(t, "a b c")
	m.apply(byHandOnly)
	rebuild := func(region string, ids ...string) {
		t.Helper()
		must(t, m.Stop(region))
		must(t, os.Remove(m.stateFile(region, "state.db")))
		must(t, os.Remove(m.stateFile(region, "dedup.db")))
		must(t, m.Restart(region))
		m.eventually(m.rebuilt(region))
		must(t, m.hasSettled(region, "s", ids...)())
	}
	m.Isolate("c")
	m.publish("c", "s", events("twin", "late"))
	m.suspend("c")
	m.publish("a", "s", events("prompt", "twin"))
	m.eventually(m.hasSettled("b", "s", "prompt", "twin"))
	rebuild("b", "prompt", "twin")

	m.Heal()
	m.resume("c")
	m.converge(3)
	rebuild("c", "prompt", "twin", "late")

	m.Isolate("c")
	m.suspend("c")
	m.operate("a", "region remove c", 0)
	m.Heal()
	m.eventually(m.alarmed("c", "removed"))
	m.rejoin("c")
	m.eventually(m.awayIs(m.regions))
	m.publish("c", "s", events("new"))
	m.converge(4)
	for _, region := range m.regions {
		rebuild(region, "prompt", "twin", "late", "new")
	}
	m.publish("b", "s", events("last", "twin"))
	m.converge(5)
}
