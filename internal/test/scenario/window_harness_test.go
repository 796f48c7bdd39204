package scenario

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"replicator/client"
)

// usage is an event with a time. Its amount is any JSON value.
type usage struct {
	id, kind, key string
	at            time.Time
	amount        string
}

func encode(list ...usage) []json.RawMessage {
	events := make([]json.RawMessage, len(list))
	for i, u := range list {
		events[i] = fmt.Appendf(nil, `{"specversion":"1.0","id":%q,"source":"test","type":%q,"subject":%q,"time":%q,"data":{"amount":%s}}`,
			u.id, u.kind, u.key, stamp(u.at), u.amount)
	}
	return events
}

// usageRule returns rules whose one window, usage, counts and sums the stream of that name.
func usageRule(settings string) string {
	return "windows: {usage: {stream: usage, aggregates: {n: count, total: sum(data.amount)}, " + settings + "}}\n"
}

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339Nano) }

func spanOf(r client.WindowResult) string {
	return fmt.Sprintf("%s [%s, %s)", strings.Join(r.Key, "/"), stamp(r.Start), stamp(r.End))
}

func describe(results []client.WindowResult) []string {
	lines := make([]string, len(results))
	for i, r := range results {
		lines[i] = spanOf(r) + " " + string(r.Values)
	}
	return lines
}

// batchResults is what usageRule gives for tumbling windows of whole amounts, sorted.
func batchResults(size time.Duration, list []usage) (lines []string) {
	totals := map[string][2]int{}
	for _, u := range list {
		start := time.UnixMilli(u.at.UnixMilli() / size.Milliseconds() * size.Milliseconds())
		span := spanOf(client.WindowResult{Key: []string{u.key}, Start: start, End: start.Add(size)})
		var amount int
		if _, err := fmt.Sscan(u.amount, &amount); err != nil {
			panic(err)
		}
		totals[span] = [2]int{totals[span][0] + 1, totals[span][1] + amount}
	}
	for span, total := range totals {
		lines = append(lines, fmt.Sprintf(`%s {"n":"%d","total":"%d"}`, span, total[0], total[1]))
	}
	return sorted(lines)
}

// until moves the regions' time forward, in steps that their links survive.
func (m *mesh) until(at time.Time) {
	m.t.Helper()
	m.eventually(func() error {
		m.clock.push(max(0, min(time.Second, at.Sub(m.clock.Wall()))))
		return unless(!m.clock.Wall().Before(at), "it is not yet %s", at)
	})
}

// await waits until a stream has at least n events in every region.
func (u users) await(n int, stream string) {
	u.t.Helper()
	for _, region := range u.regions {
		u.eventually(func() error {
			got := len(u.raw(region, stream, client.Query{}))
			return unless(got >= n, "%s has %d events in %s, want %d", region, got, stream, n)
		})
	}
}

// windows lists a rule's results. It asks again while the rule is closing windows, as the answer tells it to.
func (u users) windows(region, rule string) (all []client.WindowResult) {
	u.t.Helper()
	u.eventually(func() error {
		all = nil
		for result, err := range u.clients[region].AllWindows(u.t.Context(), rule, client.WindowsQuery{Limit: 250}) {
			if err != nil && strings.Contains(err.Error(), "is being computed") {
				return err
			}
			must(u.t, err)
			all = append(all, result)
		}
		return nil
	})
	return all
}

// emission is an event of a window rule's stream.
type emission struct {
	ID, Type string
	Data     struct {
		client.WindowResult
		Previous client.Values
		Replaces []client.WindowResult
	}
}

func (u users) emitted(region, rule string) []emission {
	u.t.Helper()
	raw := u.raw(region, "window."+rule, client.Query{})
	all := make([]emission, len(raw))
	for i := range raw {
		must(u.t, json.Unmarshal(raw[i], &all[i]))
	}
	return all
}

// billed returns what a reader of a rule's stream ends up with, sorted. It fails
// if a result comes twice, or a revision names anything but what the reader holds.
func (u users) billed(region, rule string) []string {
	u.t.Helper()
	held := map[string]client.WindowResult{}
	for _, e := range u.emitted(region, rule) {
		result, replaces := e.Data.WindowResult, e.Data.Replaces
		if e.Data.Previous != nil {
			replaces = []client.WindowResult{{Start: result.Start, End: result.End, Values: e.Data.Previous, Revision: result.Revision - 1}}
		}
		var revision uint64
		for _, old := range replaces {
			old.Key = result.Key
			if had := held[spanOf(old)]; string(had.Values) != string(old.Values) || had.Revision != old.Revision {
				u.t.Fatalf("%s revises %s, revision %d, but the reader holds %s, revision %d", spanOf(result), old.Values, old.Revision, had.Values, had.Revision)
			}
			delete(held, spanOf(old))
			revision = max(revision, old.Revision+1)
		}
		if _, repeated := held[spanOf(result)]; repeated || result.Revision != revision || (e.Type == "window.closed") != (revision == 0) {
			u.t.Fatalf("%s comes as %s, revision %d; want revision %d, and once", spanOf(result), e.Type, result.Revision, revision)
		}
		held[spanOf(result)] = result
	}
	return sorted(describe(slices.Collect(maps.Values(held))))
}

// closed checks that every region has settled and closed all windows of a rule.
func (u users) closed(rule string) func() error {
	return func() error {
		for _, region := range u.regions {
			for _, r := range u.windows(region, rule) {
				if r.State == client.WindowOpen || !r.Settled {
					return fmt.Errorf("%s of %s is %s in %s, settled: %t", spanOf(r), rule, r.State, region, r.Settled)
				}
			}
		}
		return nil
	}
}

// wantResults requires the given results of every region, in its list and in its stream.
func (u users) wantResults(rule string, want ...string) {
	u.t.Helper()
	u.eventually(u.closed(rule))
	u.eventually(u.sameDigests)
	for _, region := range u.regions {
		wantIDs(u.t, rule+" listed in "+region, sorted(describe(u.windows(region, rule))), sorted(want)...)
		wantIDs(u.t, rule+" emitted in "+region, u.billed(region, rule), sorted(want)...)
	}
}

func (u users) sameDigests() error {
	var first map[string]client.Digest
	for i, region := range u.regions {
		digests, err := u.clients[region].Digests(u.t.Context())
		must(u.t, err)
		if i == 0 {
			first = digests
		} else if !maps.Equal(digests, first) {
			return fmt.Errorf("%s has the digests %v, but %s has %v", u.regions[0], first, region, digests)
		}
	}
	return nil
}
