package scenario

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
	"replicator/transport"
)

func TestAMajoritySettlesWithoutARegionAndTakesItBack(t *testing.T) {
	m := start(t, "a b c")
	m.apply("suspend_after: 2s\n" + usageRule("tumbling: 1s, out_of_order: 1s, idle_after: 1s"))
	var list []usage
	publish := func(region string, ids ...string) {
		from := len(list)
		for _, id := range ids {
			list = append(list, usage{id, "used", "acme", m.clock.Wall(), "2"})
		}
		m.publish(region, "usage", encode(list[from:]...))
	}
	for _, away := range m.regions {
		others := m.without(away)
		m.Isolate(away)
		publish(away, numbered("late-"+away, 50)...)
		publish(others[0], "prompt-"+away)
		m.eventually(m.awayIs(others, away))
		m.eventually(func() error {
			return unless(slices.Contains(m.ids(others[1], "usage", client.Query{Settled: true}), "prompt-"+away), "the majority has not settled")
		})
		m.Heal()
		m.eventually(m.awayIs(m.regions))
		m.converge(len(list))
	}
	m.eventually(m.closed("usage"))
	m.wantResults("usage", batchResults(time.Second, list)...)
	m.eventually(m.sameDigests)
}

func TestARegionIsSuspendedAndResumedByHand(t *testing.T) {
	m := start(t, "a b c")
	m.publish("a", "s", events("before"))
	m.converge(1)
	plan, err := m.clients["a"].SuspendRegion(t.Context(), "c", client.SuspendOptions{DryRun: true})
	must(t, err)
	wantSuspension(t, plan, client.SuspensionDryRun, "a b", "c")
	m.operate("b", "region suspend c --dry-run", 0)
	_, err = m.clients["a"].SuspendRegion(t.Context(), "z", client.SuspendOptions{})
	wantRefusal(t, err, 404)
	_, err = m.clients["a"].ResumeRegion(t.Context(), "z", client.ChangeOptions{})
	wantRefusal(t, err, 404)
	m.operate("a", "region suspend z", 1)
	m.operate("a", "region suspend", 2)
	m.settle(m.publish("a", "s", events("present")).Cursor)
	wantIDs(t, "changes of view", m.viewChanges("a"))

	m.Isolate("c")
	m.publish("c", "s", events("late"))
	m.publish("a", "s", events("waiting"))
	done, err := m.clients["a"].SuspendRegion(t.Context(), "c", client.SuspendOptions{Timeout: meshtest.Patience})
	must(t, err)
	wantSuspension(t, done, client.SuspensionChanged, "a b", "c")
	m.eventually(m.hasSettled("b", "s", "before", "present", "waiting"))
	m.eventually(m.alarmed("b", "member-away"))
	again, err := m.clients["b"].SuspendRegion(t.Context(), "c", client.SuspendOptions{})
	must(t, err)
	wantSuspension(t, again, client.SuspensionUnchanged, "a b", "c")
	for _, opts := range []client.SuspendOptions{{}, {DryRun: true}} {
		_, err = m.clients["a"].SuspendRegion(t.Context(), "b", opts)
		wantRefusal(t, err, 409)
	}
	m.operate("b", "region suspend a", 1)

	// The suspension outlasts the partition, and a restart of the region that asked for it.
	m.Heal()
	must(t, m.Restart("a"))
	m.converge(4)
	m.pass(5 * time.Second)
	must(t, m.awayIs(m.regions, "c")())
	wantIDs(t, "changes of view", m.viewChanges("c"), "region-suspended c")
	if a := m.status("b").Absences; len(a) != 1 || !a[0].Held || a[0].LateEvents != 1 {
		t.Errorf("the absences are %+v", a)
	}

	m.operate("b", "region resume c", 0)
	m.eventually(m.awayIs(m.regions))
	idle, err := m.clients["c"].ResumeRegion(t.Context(), "c", client.ChangeOptions{})
	must(t, err)
	wantSuspension(t, idle, client.SuspensionUnchanged, "a b c", "")
	m.operate("a", "region suspend a", 0)
	m.publish("a", "s", events("own"))
	m.eventually(m.awayIs(m.regions, "a"))
	m.resume("a")
	m.everywhere("before", "present", "waiting", "late", "own")
	wantIDs(t, "changes of view", m.viewChanges("b"), "region-suspended c", "region-readmitted c", "region-suspended a", "region-readmitted a")
}

func wantSuspension(t *testing.T, got client.Suspension, state, present, away string) {
	t.Helper()
	if got.State != state || !slices.Equal(got.Present, strings.Fields(present)) || !slices.Equal(got.Away, strings.Fields(away)) {
		t.Fatalf("got %+v, want %s with %q present and %q away", got, state, present, away)
	}
}

func TestNeitherOfTwoRegionsIsSuspended(t *testing.T) {
	m := start(t, "a b")
	m.apply("suspend_after: 1s")
	for _, region := range m.regions {
		_, err := m.clients["a"].SuspendRegion(t.Context(), region, client.SuspendOptions{})
		wantRefusal(t, err, 409)
	}
	m.Partition("a", "b")
	m.publish("a", "s", events("x"))
	m.pass(5 * time.Second)
	must(t, m.hasSettled("a", "s")())
	m.Heal()
	m.everywhere("x")
	wantIDs(t, "changes of view", m.viewChanges("a"))
}

func TestAFlappingLinkCausesFewChangesOfView(t *testing.T) {
	const flaps, down, up = 8, 10, 4
	m := start(t, "a b c")
	m.apply("suspend_after: 8s")
	sent := 0
	// Time passes only as fast as a and b hear each other, so that a busy machine suspends neither.
	second := func() {
		for _, pair := range [][2]string{{"a", "b"}, {"b", "a"}} {
			sent++
			receipt := m.publish(pair[0], "s", events(fmt.Sprint(sent)))
			m.eventually(func() error {
				_, err := m.clients[pair[1]].Read(t.Context(), "s", client.Query{After: receipt.Cursor, Limit: 1})
				return err
			})
		}
		m.clock.push(time.Second)
	}
	var longest time.Duration
	for range flaps {
		m.Isolate("c")
		for range down {
			second()
		}
		m.eventually(m.awayIs(m.without("c"), "c"))
		m.Heal()
		healed := m.clock.Elapsed()
		for range transport.MaxBackoff / time.Second {
			second()
		}
		m.eventually(func() error {
			return unless(m.peer("a", "c").State != "down" && m.peer("c", "a").State != "down", "the link is down")
		})
		for range up {
			second()
		}
		longest = max(longest, m.clock.Elapsed()-healed)
	}
	// The wait before readmission doubles from 1 s, and a member counts as caught up for 5 s after its link fails.
	most := 1 + bits.Len(uint(longest/time.Second)+5)
	if changes := m.viewChanges("a"); len(changes) > 2*most || most >= flaps {
		t.Errorf("%d flaps of up to %s caused %q, want at most %d suspensions", flaps, longest, changes, most)
	}
	m.eventually(func() error {
		second()
		return m.awayIs(m.regions)()
	})
	m.converge(sent)
}
