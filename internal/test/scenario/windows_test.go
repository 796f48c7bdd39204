package scenario

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"replicator/client"
)

func TestDaysOfDaylightSavingHave23And25Hours(t *testing.T) {
	m := start(t, "a b")
	m.apply(usageRule("calendar: {unit: day, zone: America/New_York}, idle_after: 1s"))
	for region, days := range map[string]struct {
		first time.Time
		hours int
	}{"a": {time.Date(2024, 3, 9, 5, 0, 0, 0, time.UTC), 71}, "b": {time.Date(2024, 11, 2, 4, 0, 0, 0, time.UTC), 73}} {
		var list []usage
		for hour, id := range numbered(region, days.hours) {
			list = append(list, usage{id, "used", "acme", days.first.Add(time.Duration(hour) * time.Hour), "1"})
		}
		m.publish(region, "usage", encode(list...))
	}
	m.converge(144)
	m.hurry(m.closed("usage"))
	m.wantResults("usage",
		`acme [2024-03-09T05:00:00Z, 2024-03-10T05:00:00Z) {"n":"24","total":"24"}`,
		`acme [2024-03-10T05:00:00Z, 2024-03-11T04:00:00Z) {"n":"23","total":"23"}`,
		`acme [2024-03-11T04:00:00Z, 2024-03-12T04:00:00Z) {"n":"24","total":"24"}`,
		`acme [2024-11-02T04:00:00Z, 2024-11-03T04:00:00Z) {"n":"24","total":"24"}`,
		`acme [2024-11-03T04:00:00Z, 2024-11-04T05:00:00Z) {"n":"25","total":"25"}`,
		`acme [2024-11-04T05:00:00Z, 2024-11-05T05:00:00Z) {"n":"24","total":"24"}`)
}

func TestSumsAreExact(t *testing.T) {
	m := start(t, "a b")
	m.apply(usageRule("tumbling: 1h, idle_after: 1s"))
	at := noon.Add(-2 * time.Hour)
	var small []usage
	for _, id := range numbered("e", 1000) {
		small = append(small, usage{id, "used", "small", at, "0.000078125"})
	}
	m.publish("a", "usage", encode(append(small[:400:400], usage{"big", "used", "big", at, "9007199254740993"})...))
	m.publish("b", "usage", encode(append(small[400:], usage{"one", "used", "big", at, "1"})...))
	m.converge(1002)
	m.hurry(m.closed("usage"))
	m.wantResults("usage",
		`big [2025-01-31T10:00:00Z, 2025-01-31T11:00:00Z) {"n":"2","total":"9007199254740994"}`,
		`small [2025-01-31T10:00:00Z, 2025-01-31T11:00:00Z) {"n":"1000","total":"0.078125"}`)
}

func TestLastMonthIsLoadedBesideLiveTraffic(t *testing.T) {
	const seed, size = 9, 72 * time.Hour
	t.Log("seed", seed)
	rng, m := rand.New(rand.NewPCG(seed, 0)), start(t, "a b")
	// out_of_order makes the window that ends at boundary close half a minute from now.
	boundary := time.Unix(noon.Unix()/int64(size.Seconds())*int64(size.Seconds()), 0)
	m.apply(usageRule(fmt.Sprintf("tumbling: 72h, idle_after: 2s, out_of_order: %s", m.clock.Wall().Add(30*time.Second).Sub(boundary).Truncate(time.Second))))

	var all []usage
	send := func(region string, n int, at func() time.Time) {
		for range n {
			all = append(all, usage{fmt.Sprint(len(all)), "used", fmt.Sprint("key-", len(all)%3), at(), strconv.Itoa(rng.IntN(1000))})
		}
		m.publish(region, "usage", encode(all[len(all)-n:]...))
	}
	send("a", 3, func() time.Time { return boundary.Add(-time.Second) })
	// b never pauses for as long as idle_after, and sends nothing but history.
	m.eventually(func() error {
		send("b", 20, func() time.Time { return boundary.Add(-size - time.Duration(1+rng.Int64N(30*24*3600))*time.Second) })
		send("a", 3, m.clock.Wall)
		m.clock.push(time.Second)
		closed := slices.ContainsFunc(m.windows("a", "usage"), func(r client.WindowResult) bool {
			return r.End.Equal(boundary) && r.State == client.WindowClosed
		})
		return unless(closed, "the live window has not closed during the load")
	})
	m.converge(len(all))
	m.eventually(m.sameDigests)
	past := slices.DeleteFunc(slices.Clone(all), func(u usage) bool { return !u.at.Before(boundary) })
	for _, region := range m.regions {
		wantIDs(t, "listed in "+region, sorted(describe(m.windows(region, "usage"))), batchResults(size, all)...)
		wantIDs(t, "emitted in "+region, m.billed(region, "usage"), batchResults(size, past)...)
		wantIDs(t, "late in "+region, m.ids(region, "sys.late", client.Query{}))
	}
}

func TestExplainSaysWhenEventsWereTrimmed(t *testing.T) {
	m := start(t, "a b", segmentSize(8<<10))
	m.apply(usageRule("tumbling: 10s, idle_after: 1s") + "retention: 30s\ndedup_window: 1h")
	at := noon.Add(-time.Hour)
	explain := func(region string) client.Explanation {
		e, err := m.clients[region].Explain(t.Context(), "usage", client.ExplainQuery{Key: []string{"acme"}, Start: at})
		must(t, err)
		return e
	}
	want := func(region, summary string) {
		t.Helper()
		e := explain(region)
		got := fmt.Sprintf("%s from %d events; found %s from %v, sum %s, matches %t, trimmed %t", e.Result.Values, e.Counted, idList(e.Events), e.Origins, e.Sum, e.Matches, e.Trimmed)
		wantIDs(t, "explained in "+region, []string{short(got)}, summary)
	}
	m.publish("a", "usage", encode(usage{"old", "used", "acme", at, "5"}))
	m.converge(1)
	want("b", "{n:1,total:5} from 1 events; found old from map[a:1], sum {n:1,total:5}, matches true, trimmed false")

	m.publish("a", "filler", bulky(10<<10, "fills the segment"))
	m.until(m.clock.Wall().Add(30 * time.Second))
	for _, region := range m.regions {
		m.hurry(func() error { return unless(explain(region).Found == 0, "%s has trimmed nothing", region) })
	}
	m.publish("b", "usage", encode(usage{"new", "used", "acme", at, "2"}))
	m.converge(3)
	for _, region := range m.regions {
		want(region, "{n:2,total:7} from 2 events; found new from map[b:1], sum {n:1,total:2}, matches false, trimmed true")
	}
	address, _, _ := m.Node("a").Addresses()
	shell := &fleet{users: m.users, dir: t.TempDir()}
	shell.run("explain", "usage", "acme", stamp(at), "--server", address).wantExit(t, 0, "trimmed")
}
