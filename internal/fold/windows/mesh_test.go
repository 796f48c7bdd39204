package windows_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"replicator/internal/base/wire"
	"replicator/internal/fold/provisional/windowview"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/test/foldtest"
	"replicator/windowing"
)

// mesh writes a history, and remembers its events for the model.
type mesh struct {
	*foldtest.History
	t         *testing.T
	rng       *rand.Rand
	retention string
	events    []usage
	// began is the stamp of the first rules.
	began time.Time
}

// The histories cross the start of daylight saving time in New York, or a new year.
var beginnings = []time.Time{time.Date(2026, 3, 8, 0, 0, 0, 0, time.UTC), time.Date(2026, 12, 31, 12, 0, 0, 0, time.UTC)}

func newMesh(t *testing.T, seed int) *mesh {
	foldtest.CollectRarely(t)
	m := &mesh{History: foldtest.NewHistory(t, 3), t: t, rng: batchtest.Rand(uint64(seed)), retention: "45d"}
	m.Now = beginnings[seed%2]
	return m
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

// apply puts rules in force, always from one region so that no change loses.
func (m *mesh) apply(specs map[string]spec) {
	document := fmt.Sprintf("retention: %s\ndedup_window: 45d\nwindows: {", m.retention)
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		document += fmt.Sprintf("%s: %s, ", name, specs[name].yaml())
	}
	stamp := m.Rules(0, document+"}").Stamp
	if m.began.IsZero() {
		m.began = stamp.Time()
		m.pass(time.Second)
	}
}

func (m *mesh) pass(d time.Duration) {
	m.Advance(d)
	m.Settle()
}

func (m *mesh) publish(r int, events ...usage) {
	var raws []string
	for i := range events {
		u := &events[i]
		if u.id == "" {
			u.id = fmt.Sprint("e", len(m.events)+i)
		}
		data := fmt.Sprintf(`"model":%q,"plan":%q`, u.model, map[bool]string{true: "free", false: "paid"}[u.free])
		if u.amount != "" {
			data += `,"amount":` + u.amount
		}
		if u.user != "" {
			data += fmt.Sprintf(`,"user":%q`, u.user)
		}
		if u.kind == "" {
			u.kind = "call"
		}
		raws = append(raws, fmt.Sprintf(`{"specversion":"1.0","id":%q,"source":"test","type":%q,"subject":%q,"time":%q,"data":{%s}}`,
			u.id, u.kind, u.subject, u.time.Format(time.RFC3339Nano), data))
	}
	b := m.Publish(r, "usage", raws...)
	for i, u := range events {
		u.at = b.Place(i)
		m.events = append(m.events, u)
	}
}

// randomEvent is up to 6 h late. Most times are round, so that they tie, and fall on the edges of windows.
func (m *mesh) randomEvent(future time.Duration) usage {
	rng := m.rng
	delay := pick(rng, time.Minute, time.Minute, 20*time.Minute, 20*time.Minute, 2*time.Hour, 6*time.Hour)
	at := m.Now.Add(pick(rng, 0, 0, 0, 0, 0, future) - time.Duration(rng.Int64N(int64(delay))))
	return usage{
		kind: pick(rng, "call", "call", "call", "ping"), subject: pick(rng, "a", "a", "ab", "é"), model: pick(rng, "", "m", "m", "ü"),
		user: pick(rng, "", "u1", "u2", "u3", "007", "7", "a user whose name is longer than a hash"), free: rng.IntN(6) == 0,
		time: at.Truncate(pick(rng, 1, 5*time.Minute, 5*time.Minute)),
		amount: pick(rng, "", "null", "0.1", `"0.20"`, "-3", "25e-2", "1e-18", "9223372036854775807", "123456789012345678901234567890.5",
			fmt.Sprint(rng.IntN(1000)), fmt.Sprintf("%d.%03d", rng.IntN(9), rng.IntN(1000)), pick(rng, `"many"`, "1e999999", "0")),
	}
}

// traffic publishes through partitions, with twins, and with events dated ahead by up to future.
func (m *mesh) traffic(steps int, future time.Duration) {
	for range steps {
		r := m.rng.IntN(3)
		m.Advance(pick(m.rng, 0, 0, time.Minute, 5*time.Minute, 10*time.Minute, time.Hour))
		if m.rng.IntN(10) == 0 {
			m.Partition(r, m.rng.IntN(5)/3)
		}
		m.Deliver(m.rng.IntN(3), r)
		if m.rng.IntN(5) == 0 {
			m.Tick(r)
			continue
		}
		var events []usage
		for range pick(m.rng, 1, 1, 2, 3, 10) {
			u := m.randomEvent(future)
			if n := len(m.events); n > 0 && m.rng.IntN(3) == 0 {
				twin := m.events[n-1-m.rng.IntN(min(n, 10))]
				known := func(e usage) bool { return e.id == twin.id && (e.at.Seq == 0 || m.Held(r).Has(e.at.Dot)) }
				twin.at.Seq = 0
				if !slices.ContainsFunc(m.events, known) && !slices.ContainsFunc(events, known) {
					u.id = twin.id
					u = pick(m.rng, twin, twin, u)
				}
			}
			events = append(events, u)
		}
		m.publish(r, events...)
	}
}

// folded returns a replica that has taken the history so far, undisturbed.
func (m *mesh) folded() *foldtest.Replica { return m.catchUp(foldtest.NewReplica(m.t, m.Members)) }

func (m *mesh) catchUp(r *foldtest.Replica) *foldtest.Replica {
	r.Take(m.Batches...)
	r.Drain()
	return r
}

func (m *mesh) model(s spec, r *foldtest.Replica) *outcome {
	return s.compute(m.events, r.Journal.Heads().Clock(), m.Members, m.began, r.Fold.Progress().LogTime().Time())
}

// disturbed replays the history in another order, with crashes, and requires the same derived bytes.
func (m *mesh) disturbed(want *foldtest.Replica, probe func(*foldtest.Replica)) *foldtest.Replica {
	h := m.Reticked(m.rng)
	r := foldtest.NewReplica(m.t, m.Members) // the ticker is left out, or it would have a watermark
	r.Replay(m.rng, h.Delivery(m.rng), func() { probe(r) })
	for _, mark := range want.Digests() {
		same(m.t, mark.Name+" after a disturbed replay", r.Derived(mark.Name), want.Derived(mark.Name))
	}
	same(m.t, "the digests", r.Digests(), want.Digests())
	return r
}

func same[T comparable](t *testing.T, what string, got, want []T) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			t.Fatalf("%s: at %d, of %d for %d, got\n%v\nwant\n%v", what, i, len(got), len(want), got[i:min(i+2, len(got))], want[i:min(i+2, len(want))])
		}
	}
}

func query(name string) windowview.Query {
	return windowview.Query{Name: name, Starts: windowing.Span{Start: windowing.Earliest, End: windowing.Latest}, Limit: 1000, MaxBytes: 1 << 20}
}

func read(t *testing.T, r *foldtest.Replica, q windowview.Query) (all []wire.WindowResult, err error) {
	for {
		page, err := r.Windows.Read(t.Context(), q)
		if err != nil {
			return nil, err
		}
		if len(page.Results) > q.Limit {
			t.Fatalf("a page has %d results, with a limit of %d", len(page.Results), q.Limit)
		}
		all = append(all, page.Results...)
		if page.Next == nil {
			return all, nil
		}
		q.From = *page.Next
	}
}

func table(t *testing.T, r *foldtest.Replica, name string) []wire.WindowResult {
	t.Helper()
	all, err := read(t, r, query(name))
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func label(key []string, start, end time.Time) string {
	return fmt.Sprintf("%q %s %s", key, start.UTC().Format(time.RFC3339Nano), end.UTC().Format(time.RFC3339Nano))
}

func each[T any](all []T, describe func(T) string) (out []string) {
	for _, v := range all {
		out = append(out, describe(v))
	}
	return out
}

func line(r wire.WindowResult) string { return label(r.Key, r.Start, r.End) + " " + string(r.Values) }

func (s spec) line(g *group) string { return label(g.key, g.start, g.end) + " " + s.values(g.events) }

// emitted is an event of a derived stream.
type emitted struct {
	ID, Type, CausationID string
	Time                  time.Time
	Data                  struct {
		wire.WindowResult
		Previous wire.Values
		Replaces []wire.WindowResult
		Rule     string
		Before   time.Time
		Reason   string
	}
}

func stream(t *testing.T, r *foldtest.Replica, name string) []emitted {
	raws := r.Derived(name)
	all := make([]emitted, len(raws))
	for i, raw := range raws {
		if err := json.Unmarshal([]byte(raw), &all[i]); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

// checkStream replays a rule's stream as a reader would, and compares the outcome with the table.
func checkStream(t *testing.T, r *foldtest.Replica, name string, met map[string]int) {
	t.Helper()
	known, ids := map[string]wire.WindowResult{}, map[string]bool{}
	for _, e := range stream(t, r, "window."+name) {
		d, revision := e.Data, uint64(0)
		met["replaces"] += len(d.Replaces)
		if d.Previous != nil {
			met["previous"]++
			d.Replaces = append(d.Replaces, wire.WindowResult{Start: d.Start, End: d.End, Values: d.Previous, Revision: d.Revision - 1})
		}
		for _, p := range d.Replaces {
			at := label(d.Key, p.Start, p.End)
			if had := known[at]; string(had.Values) != string(p.Values) || had.Revision != p.Revision {
				t.Fatalf("%s: %s revises %s (%d), but readers have %s (%d)", name, line(d.WindowResult), line(p), p.Revision, line(had), had.Revision)
			}
			delete(known, at)
			revision = max(revision, p.Revision+1)
		}
		at := label(d.Key, d.Start, d.End)
		if _, has := known[at]; has || ids[e.ID] || d.Revision != revision || (e.Type == "window.closed") != (revision == 0) || string(d.Previous) == string(d.Values) {
			t.Fatalf("%s: %s of %s, revision %d, repeats or skips something", name, e.Type, line(d.WindowResult), d.Revision)
		}
		met[d.State]++
		if string(d.Previous) == "{}" {
			met["revived"]++
		}
		ids[e.ID], known[at] = true, d.WindowResult
	}
	maps.DeleteFunc(known, func(_ string, w wire.WindowResult) bool { return w.State == wire.WindowWithdrawn })
	closed := slices.DeleteFunc(table(t, r, name), func(w wire.WindowResult) bool { return w.State == wire.WindowOpen })
	describe := func(all []wire.WindowResult) []string {
		return slices.Sorted(slices.Values(each(all, func(w wire.WindowResult) string { return fmt.Sprint(line(w), w.Revision) })))
	}
	same(t, "the replay of window."+name, describe(slices.Collect(maps.Values(known))), describe(closed))
}

func explain(t *testing.T, r *foldtest.Replica, name string, w wire.WindowResult) wire.Explanation {
	t.Helper()
	x, err := r.Windows.Explain(t.Context(), windowview.ExplainQuery{Name: name, Key: w.Key, Start: windowing.TimeOf(w.Start), Limit: 1000, MaxBytes: 1 << 20})
	if err != nil {
		t.Fatalf("explain %s: %v", line(w), err)
	}
	return x
}

// requireCases fails a property test whose histories have become too tame to show anything.
func requireCases(t *testing.T, met map[string]int, seeds int, cases ...string) {
	t.Log(met)
	for _, what := range cases {
		if met["seeds"] == seeds && met[what] < 10 {
			t.Errorf("the histories have only %d cases of %s", met[what], what)
		}
	}
}
