package scenario

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"replicator/client"
)

// publishEvery publishes n events of the key k at intervals, each with a user of its own, and returns the last cursor.
func (u users) publishEvery(prefix string, from time.Time, interval time.Duration, n int) (cursor string) {
	for first := 0; first < n; first += 10_000 {
		var events []json.RawMessage
		for i := first; i < min(n, first+10_000); i++ {
			events = append(events, fmt.Appendf(nil, `{"specversion":"1.0","id":"%s%d","source":"test","type":"t","subject":"k","time":%q,"data":{"user":"%[1]s%[2]d"}}`,
				prefix, i, from.Add(time.Duration(i)*interval).Format(time.RFC3339)))
		}
		cursor = u.publish("a", "s", events).Cursor
	}
	return cursor
}

func (u users) firstWindow(rule string, q client.WindowsQuery) (first client.WindowResult) {
	q.Limit = 1
	u.eventually(func() error {
		page, err := u.clients["a"].Windows(u.t.Context(), rule, q)
		if err != nil || len(page.Results) == 0 {
			return fmt.Errorf("%s has no result: %w", rule, err)
		}
		first = page.Results[0]
		return nil
	})
	return first
}

var longAgo = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

const countingUsers = "stream: s, out_of_order: 0s, idle_after: 100ms, aggregates: {n: count, users: distinct(data.user)}"

func ofUsers(n int) string { return fmt.Sprintf(`{"n":"%d","users":"%[1]d"}`, n) }

func TestCappedBridgingOfClosedSessions(t *testing.T) {
	atEachSize(t, func(t *testing.T, times int) {
		f, n := startCapped(t, "a", 300), 10_000*times
		f.apply("windows: {w: {session: 3s, " + countingUsers + "}}")
		f.settle(f.publishEvery("session", longAgo, 4*time.Second, n))
		f.eventually(func() error {
			last := f.firstWindow("w", client.WindowsQuery{From: longAgo.Add(time.Duration(n-1) * 4 * time.Second)})
			return unless(last.State == "closed", "the last session is %s", last.State)
		})
		// From the last gap to the first, each event has the most to pass over.
		for filled := 0; filled < n; filled += 10_000 {
			from := longAgo.Add(time.Duration(4*(n-filled)-6) * time.Second)
			f.settle(f.publishEvery(fmt.Sprint("gap", filled, "-"), from, -4*time.Second, min(10_000, n-1-filled)))
		}
		if got := f.firstWindow("w", client.WindowsQuery{}); string(got.Values) != ofUsers(2*n-1) || got.Revision != uint64(times) {
			t.Errorf("the session has %s at revision %d", got.Values, got.Revision)
		}
	})
}

func TestCappedReadOfOnePageOfAnUnsettledBacklog(t *testing.T) {
	atEachSize(t, func(t *testing.T, times int) {
		const each = 1_000_000
		f := startCapped(t, "a b", 400)
		f.apply("windows: {sessions: {session: 3s, " + countingUsers + "}, years: {calendar: {unit: year}, " + countingUsers + "}}")
		f.isolate("b")
		after := func(events int) time.Time { return longAgo.Add(time.Duration(events) * 4 * time.Second) }
		for n := each; n <= each*times; n += each {
			f.publishEvery(fmt.Sprint(n/each, "-"), after(n-each), 4*time.Second, each)
			for range 20 {
				late := f.firstWindow("sessions", client.WindowsQuery{Key: []string{"k"}, From: after(n - 1)})
				early := f.firstWindow("sessions", client.WindowsQuery{Key: []string{"k"}})
				year := f.firstWindow("years", client.WindowsQuery{Key: []string{"k"}})
				got := []string{string(early.Values), string(late.Values), string(year.Values)}
				if !slices.Equal(got, []string{ofUsers(1), ofUsers(1), ofUsers(min(n, 366*86400/4))}) || year.Settled {
					t.Fatalf("of %d events, the first session, the last and the year have %v", n, got)
				}
			}
		}
	})
}
