package replay_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/fold/replay"
	"replicator/internal/node/localmesh/meshtest"
	"replicator/internal/rules"
	"replicator/internal/test/foldtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// at returns an event of some minutes into 2020.
func at(minute int, id, eventType, subject, data string) string {
	when := time.Date(2020, 1, 1, 0, minute, 0, 0, time.UTC).Format(time.RFC3339)
	return strings.Replace(foldtest.Event(id, eventType, subject, data), "{", fmt.Sprintf(`{"time":%q,`, when), 1)
}

func asServed(t *testing.T, r client.ReplayedRule) (served wire.ReplayedRule) {
	text, err := json.Marshal(r)
	if err := cmp.Or(err, json.Unmarshal(text, &served)); err != nil {
		t.Fatal(err)
	}
	return served
}

func describe(r wire.ReplayedRule) (lines []string) {
	for _, d := range r.Differences {
		line := fmt.Sprintf("%s %s", d.Change, d.Key)
		if d.Start != nil {
			line += d.Start.Format(" 15:04")
		}
		if d.Type != "" {
			lines = append(lines, line+" "+d.Type)
		} else {
			lines = append(lines, fmt.Sprintf("%s %s>%s", line, d.Present, d.Proposed))
		}
	}
	return append([]string{fmt.Sprintf("%s %s +%d -%d ~%d %v %v", r.Rule, r.Change, r.Added, r.Removed, r.Changed, r.Present, r.Proposed)}, lines...)
}

const (
	present = `
streams: {orders: {conflicts: {policy: last-writer-wins}}}
windows:
  usage: {stream: usage, types: [a, b], tumbling: 1h, idle_after: 1h, aggregates: {n: sum(data.n)}}
  same: {stream: usage, tumbling: 1h, idle_after: 1h, aggregates: {n: count}}
joins:
  clicks: {left: {stream: ads, types: [l], key: [subject]}, right: {stream: ads, types: [r], key: [subject]}, within: 1m, idle_after: 1h}
`
	proposed = `
streams: {orders: {conflicts: {policy: region-priority, order: [east, west]}}}
windows:
  usage: {stream: usage, types: [a, c], tumbling: 1h, idle_after: 1h, aggregates: {n: sum(data.n)}}
  same: {stream: usage, tumbling: 1h, idle_after: 1h, aggregates: {n: count}}
joins:
  clicks: {left: {stream: ads, types: [l], key: [subject]}, right: {stream: ads, types: [r], key: [subject]}, within: 5m, idle_after: 1h}
`
)

func TestAReplayShowsTheDifferencesAndChangesNothing(t *testing.T) {
	mesh, ctx := meshtest.Start(t, "east", "west"), t.Context()
	connect := func(region string) *client.Client {
		c, err := client.New([]string{mesh.URL(region)})
		must(t, err)
		t.Cleanup(c.Close)
		return c
	}
	east, west := connect("east"), connect("west")
	publish := func(c *client.Client, stream string, events ...string) string {
		var raws []json.RawMessage
		for _, e := range events {
			raws = append(raws, json.RawMessage(e))
		}
		receipt, err := c.Publish(ctx, stream, raws)
		must(t, err)
		return receipt.Cursor
	}
	_, err := east.ApplyRules(ctx, []byte(present), client.ApplyOptions{Timeout: time.Minute})
	must(t, err)

	mesh.Isolate("west")
	twin := at(1, "u1", "a", "acme", `{"n":1}`)
	publish(east, "usage", twin, at(2, "u2", "b", "acme", `{"n":2}`), at(61, "u3", "b", "acme", `{"n":4}`), at(3, "u4", "a", "bolt", `{"n":8}`))
	publish(east, "orders", at(0, "o1", "set", "k", `"east"`), at(0, "o2", "set", "calm", `1`))
	publish(east, "ads", at(0, "l1", "l", "x", `{}`), at(3, "r1", "r", "x", `{}`))
	publish(west, "usage", twin, at(4, "u5", "c", "core", `{"n":16}`), at(5, "u6", "c", "core", `{"n":"many"}`))
	last := publish(west, "orders", at(0, "o3", "set", "k", `"west"`))
	mesh.Heal()
	for _, c := range []*client.Client{east, west} {
		meshtest.Eventually(t, func() error {
			if d, err := c.Digest(ctx); err != nil || d.Events != 11 {
				return fmt.Errorf("settled %+v, %w", d, err)
			}
			return nil
		})
	}
	state := func() any {
		digests, err := east.Digests(ctx)
		must(t, err)
		inForce, err := east.Rules(ctx)
		must(t, err)
		files, err := filepath.Glob(filepath.Join(mesh.DataDir("east"), "*"))
		must(t, err)
		return []any{digests, inForce, files}
	}
	before := state()
	want := []string{
		"joins.clicks changed +1 -0 ~0 {2 0 0 0} {2 1 0 0}", "added [x] join.matched",
		"streams.orders changed +0 -0 ~1 {3 2 0 0} {3 2 0 0}", `changed [k] "west">"east"`,
		"windows.usage changed +1 -1 ~1 {6 3 0 0} {6 3 0 1}",
		`changed [acme] 00:00 {"n":"3"}>{"n":"1"}`, `removed [acme] 01:00 {"n":"4"}>`, `added [core] 00:00 >{"n":"16"}`,
	}
	for _, c := range []*client.Client{east, west} {
		answer, err := c.Replay(ctx, []byte(proposed), client.ReplayOptions{After: last})
		must(t, err)
		var got []string
		for _, r := range answer.Rules {
			got = append(got, describe(asServed(t, r))...)
		}
		if !slices.Equal(got, want) || answer.Version != 1 {
			t.Errorf("version %d:\n%s", answer.Version, strings.Join(got, "\n"))
		}
	}
	if after := state(); !reflect.DeepEqual(before, after) {
		t.Errorf("the region was\n%v\nand now is\n%v", before, after)
	}
	_, err = east.Replay(ctx, []byte("retention: soon"), client.ReplayOptions{})
	if refused, ok := errors.AsType[*client.Error](err); !ok || refused.Status != http.StatusBadRequest {
		t.Errorf("wrong rules: %v", err)
	}

	left := filepath.Join(mesh.DataDir("east"), "replay")
	must(t, os.Mkdir(left, 0o700))
	must(t, mesh.Stop("east"))
	must(t, mesh.Restart("east"))
	if _, err := os.Stat(left); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the scratch directory outlived a start: %v", err)
	}
}

// bench replays over a folded history. space is called as each rule's replay begins.
type bench struct {
	*replay.Runner
	dir   string
	space func() int64
}

func newBench(t *testing.T, h *foldtest.History) *bench {
	h.Settle()
	r := foldtest.NewReplica(t, h.Members)
	r.Take(h.Batches...)
	r.Drain()
	b := &bench{dir: filepath.Join(t.TempDir(), "replay"), space: func() int64 { return 1 << 40 }}
	var err error
	b.Runner, err = replay.New(replay.Options{
		Dir: b.dir, Journal: r.Journal, Fold: r.Fold,
		Space: func() (free, total int64, err error) { return b.space(), 1 << 40, nil },
	})
	must(t, err)
	return b
}

func (b *bench) run(ctx context.Context, t *testing.T, document string) (wire.Replay, error) {
	parsed, err := rules.Parse("rules", []byte(document), rules.Options{})
	must(t, err)
	return b.Run(ctx, parsed, 2)
}

const hourly = "windows: {w: {stream: s, tumbling: 1h, aggregates: {n: count}}}\n"

func TestAReplaySaysThatHistoryIsTruncated(t *testing.T) {
	h := foldtest.NewHistory(t, 1)
	h.Rules(0, "retention: 3h\ndedup_window: 3h\n"+hourly)
	h.Publish(0, "s", foldtest.Event("gone", "t", "k", "{}"))
	h.Advance(4 * time.Hour)
	h.Publish(0, "s", foldtest.Event("1", "t", "k", "{}"))
	late := strings.Replace(foldtest.Event("2", "t", "k", "{}"), "{", fmt.Sprintf(`{"time":%q,`, h.Now.Format(time.RFC3339)), 1)
	h.Advance(90 * time.Minute)
	h.Publish(0, "s", late)
	answer, err := newBench(t, h).run(t.Context(), t, strings.Replace(hourly, "1h", "1h, lateness: 1m", 1))
	must(t, err)
	want := []string{"windows.w changed +0 -0 ~1 {2 1 0 0} {2 1 1 0}", `changed [k] 04:00 {"n":"2"}>{"n":"1"}`}
	if got := describe(answer.Rules[0]); !slices.Equal(got, want) || !answer.Rules[0].Cut {
		t.Errorf("cut is %t, and the rest %q", answer.Rules[0].Cut, got)
	}
}

func TestAReplayStopsAtItsLimitsAndCleansUp(t *testing.T) {
	h := foldtest.NewHistory(t, 1)
	for i := range 30 {
		var events []string
		for j := range 1000 {
			events = append(events, foldtest.Event(fmt.Sprint(i, "-", j), "t", fmt.Sprint(i, "-", j), "{}"))
		}
		h.Publish(0, "s", events...)
	}
	b := newBench(t, h)
	idle := b.Needed()
	clean := func() {
		t.Helper()
		if _, err := os.Stat(b.dir); !errors.Is(err, os.ErrNotExist) || b.Needed() != idle {
			t.Errorf("the replay has left its files (%v), or still holds the journal from %s", err, b.Needed())
		}
	}
	answer, err := b.run(t.Context(), t, hourly)
	must(t, err)
	if r := answer.Rules[0]; r.Change != wire.Added || r.Added != 30_000 || len(r.Differences) != 2 || r.Cut {
		t.Errorf("got %q", describe(r))
	}
	clean()

	b.space = func() int64 { return 1 << 10 }
	if _, err := b.run(t.Context(), t, hourly); problem.KindOf(err) != problem.TooLarge {
		t.Errorf("on a full disk: %v", err)
	}
	clean()

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	b.space = func() int64 {
		if _, err := b.run(ctx, t, hourly); problem.KindOf(err) != problem.Busy {
			t.Errorf("a second replay: %v", err)
		}
		if held := b.Needed().Time(); !held.Equal(answer.From) {
			t.Errorf("the journal is held from %s, want %s", held, answer.From)
		}
		cancel()
		return 1 << 40
	}
	if _, err := b.run(ctx, t, hourly); !errors.Is(err, context.Canceled) {
		t.Errorf("once cancelled: %v", err)
	}
	clean()
}
