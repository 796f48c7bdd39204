package scenario

import (
	"testing"
	"time"

	"replicator/client"
)

func TestADecisionWaitsToSettleWhileAMemberIsAway(t *testing.T) {
	m := start(t, "a b c")
	m.apply(byHandOnly + reviewed)
	m.clash("a", "b", "k")
	id := m.conflicts("a", client.ConflictsQuery{})[0].ID
	m.Isolate("c")
	m.suspend("c")
	m.eventually(func() error { return unless(m.peer("a", "c").State == "down", "the link is up") })

	began := m.clock.Elapsed()
	resolved, err := m.clients["a"].Resolve(t.Context(), id, client.Resolution{Choose: "cancel-k"})
	must(t, err)
	timedOut := m.clock.Elapsed()-began >= 2*time.Second
	must(t, unless(resolved.Settled || timedOut, "the answer did not wait for the majority"))
}
