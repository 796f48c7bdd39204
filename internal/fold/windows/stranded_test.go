package windows_test

import (
	"fmt"
	"testing"
	"time"

	"replicator/internal/base/wire"
	"replicator/internal/fold/derived"
	"replicator/internal/test/foldtest"
)

func TestStrandedEventsAreExemptFromLateness(t *testing.T) {
	for _, shape := range []string{"tumbling: 1m", "session: 1m"} {
		h := foldtest.NewHistory(t, 2)
		r, began := foldtest.NewReplica(t, h.Members), h.Now
		rule := func(aggregates string) {
			h.Rules(0, "windows: {w: {stream: s, "+shape+", out_of_order: 1s, idle_after: 1s, lateness: 1s, aggregates: {"+aggregates+"}}}")
		}
		event := func(id string) string {
			return fmt.Sprintf(`{"specversion":"1.0","id":%q,"source":"test","type":"t","subject":"k","time":%q}`, id, began.Format(time.RFC3339))
		}
		pass := func(d time.Duration) {
			h.Advance(d)
			h.Settle()
			r.Take(h.Batches...)
			r.Drain()
		}
		expect := func(values string, settled bool) {
			t.Helper()
			all := table(t, r, "w")
			if len(all) != 1 || string(all[0].Values) != values || all[0].Settled != settled || all[0].State != wire.WindowSealed {
				t.Fatalf("%s: the results are %+v; want %s, settled %v", shape, all, values, settled)
			}
		}
		rule("n: count")
		pass(time.Millisecond)
		h.Publish(0, "s", event("on time"))
		stranded := h.Lose("lost", 0).Publish("s", event("stranded"))
		pass(time.Hour)
		expect(`{"n":"1"}`, true)

		h.Publish(0, "s", event("late"))
		h.Republish(0, stranded)
		r.Take(h.Batches...)
		expect(`{"n":"2"}`, false)
		pass(time.Second)
		expect(`{"n":"2"}`, true)
		rule("m: count")
		pass(time.Second)
		pass(time.Second)
		expect(`{"m":"2"}`, true)
		same(t, "the late", []int{len(r.Derived(derived.Late))}, []int{1})
	}
}
