package metrics_test

import (
	"testing"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

func TestAnAbsenceAndItsLateEventsAreMeasured(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "a", "b", "c")
	a := at(t, m.URL("a"))
	a.apply("streams: {s: {conflicts: {policy: last-writer-wins}}}")
	a.shows(`member_away{member="c"} = 0`, `absence_start_timestamp_seconds{member="c"} = 0`)
	must(a.SuspendRegion(t.Context(), "c", client.SuspendOptions{}))
	a.shows(`member_away{member="c"} = 1`, `member_away{member="b"} = 0`, `absence_start_timestamp_seconds{member="c"} > 0`)
	at(t, m.URL("c")).publish("s", "1", "")
	a.shows(`absence_late_events{member="c"} = 1`, `absence_changed_keys{member="c"} = 1`, `absence_changed_results{member="c"} = 0`)
	must(a.ResumeRegion(t.Context(), "c", client.ChangeOptions{}))
	a.shows(`member_away{member="c"} = 0`, `absence_late_events{member="c"} = 1`)
}
