package scenario

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/base/clock"
	"replicator/internal/mesh/versions"
	"replicator/internal/node"
	"replicator/internal/test/testenv"
)

// firstRelease returns the program of the first release.
func firstRelease(t *testing.T) string {
	program := os.Getenv("REPLICATOR_FIRST_RELEASE")
	if program == "" {
		testenv.Missing(t, "needs the program of the first release: run `deploy/release/first.sh PATH`, and set REPLICATOR_FIRST_RELEASE=PATH")
	}
	return program
}

const upgradeRules = `
streams:
  orders: {conflicts: {policy: type-priority, order: [cancelled], compensate: {changed: rejected}}}
  stock: {conflicts: {policy: region-priority, order: [b, a]}}
  prices: {conflicts: {policy: last-writer-wins}}
  notes: {conflicts: {policy: manual}, delete_on: [deleted]}
  profiles: {conflicts: {policy: fields}}
windows:
  tumbling: {stream: usage, tumbling: 1m, idle_after: 1s, aggregates: {n: count, total: sum(data.amount), kinds: distinct(data.amount), last: latest(data.amount)}}
  sealed: {stream: usage, tumbling: 1m, idle_after: 1s, lateness: 1s, aggregates: {n: count}}
  sliding: {stream: usage, sliding: {size: 2m, slide: 1m}, idle_after: 1s, where: data.amount > 1, aggregates: {mean: avg(data.amount)}}
  session: {stream: usage, session: 20s, idle_after: 1s, aggregates: {least: min(data.amount), most: max(data.amount)}}
  calendar: {stream: usage, calendar: {unit: day, zone: America/Sao_Paulo}, idle_after: 1s, aggregates: {n: count}}
joins:
  clicks: {left: {stream: usage, types: [shown], key: [subject]}, right: {stream: usage, types: [clicked], key: [subject]}, within: 30s, idle_after: 1s}
sagas:
  checkout:
    start: {stream: carts, type: placed}
    steps: [{name: pay, stream: payments, command: charge, timeout: 24h}]
`

// traffic publishes to every kind of rule in a region, with conflicts and with events that rules cannot use.
type traffic struct {
	*fleet
	// mu is held throughout a round. rounds counts those that have been published in every region.
	mu     sync.Mutex
	rounds int
}

// eventsInRound counts what round publishes in one region.
const eventsInRound = 11

func (tr *traffic) round(ctx context.Context, region string, n int) error {
	id, key := fmt.Sprint(region, n), fmt.Sprint("k", n%7)
	// Most event times are long past, and they do not come in order.
	at := time.Now().Add(-time.Duration(n*37%600) * time.Second)
	large := fmt.Sprintf(`{%q:%q,"shared":%d}`, region, strings.Repeat("x", 20<<10), n)
	for stream, list := range map[string][]json.RawMessage{
		"orders": keyedWrite(id, []string{"changed", "cancelled"}[n%2], key, ""),
		"stock":  keyedWrite(id, "set", key, fmt.Sprint(n)), "prices": keyedWrite(id, "set", key, fmt.Sprint(n)),
		"notes":    keyedWrite(id, []string{"noted", "noted", "deleted"}[n%3], fmt.Sprint("k", n), strconv.Quote(region)),
		"profiles": keyedWrite(id, "edited", key, large),
		"carts":    slices.Concat(keyedWrite(id, "placed", id, ""), []json.RawMessage{fmt.Appendf(nil, `{"specversion":"1.0","id":"bare-%s","source":"test","type":"placed"}`, id)}),
		"usage": encode(
			usage{id + "s", "shown", key, at, "1.5"}, usage{id + "c", "clicked", key, at.Add(time.Duration(n%50) * time.Second), "2"},
			usage{id + "t", "other", key, at, `"text"`}, usage{id + "e", "other", key, at, `""`}),
	} {
		// A region that is being upgraded is away for a moment.
		for _, err := tr.clients[region].Publish(ctx, stream, list); err != nil; _, err = tr.clients[region].Publish(ctx, stream, list) {
			if err := clock.Sleep(ctx, clock.System(), 10*time.Millisecond); err != nil {
				return err
			}
		}
	}
	return nil
}

func (tr *traffic) run(ctx context.Context) {
	for ctx.Err() == nil {
		tr.mu.Lock()
		var regions sync.WaitGroup
		for _, region := range tr.regions {
			regions.Go(func() { _ = tr.round(ctx, region, tr.rounds) }) // it fails only when the test has ended
		}
		regions.Wait()
		tr.rounds++
		tr.mu.Unlock()
		_ = clock.Sleep(ctx, clock.System(), 20*time.Millisecond)
	}
}

// agree lets some more rounds pass, pauses the traffic, and requires equal digests and the given versions everywhere.
func (tr *traffic) agree(want versions.Level) {
	tr.t.Helper()
	count := func() int {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		return tr.rounds
	}
	enough := count() + 8
	tr.eventually(func() error { return unless(count() >= enough, "the traffic has stopped") })
	tr.mu.Lock()
	defer tr.mu.Unlock()
	// Each cart also brings a saga's decision and its command.
	tr.converge(tr.rounds * len(tr.regions) * (eventsInRound + 2))
	tr.eventually(tr.sameDigests)
	for _, region := range tr.regions {
		s := tr.status(region)
		if got := (versions.Level{Format: s.Versions.Format, Semantics: s.Versions.Semantics}); got != want {
			tr.t.Fatalf("%s has %s, want %s", region, got, want)
		}
	}
}

func (f *fleet) install(region, program string) {
	f.t.Helper()
	f.signal(region, syscall.SIGTERM).wantExit(f.t, 0)
	f.programs[region] = program
	f.serve(region)
}

func TestAMeshOfTheFirstReleaseIsUpgradedUnderTrafficAndThenSwitched(t *testing.T) {
	old := firstRelease(t)
	f := newFleet(t, "a b c", nil)
	f.programs = map[string]string{"a": old, "b": old, "c": old}
	for _, region := range f.regions {
		f.serve(region)
	}
	f.apply(upgradeRules)
	tr := &traffic{fleet: f}
	var running sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer running.Wait()
	defer stop()
	running.Go(func() { tr.run(ctx) })
	tr.agree(versions.First())

	f.install("a", "")
	f.isolate("a") // for conflicts between the two programs
	f.eventually(func() error { return unless(f.status("a").UnsettledEvents > 5*eventsInRound, "a has taken little") })
	f.isolate("")
	tr.agree(versions.First())
	f.install("b", "")
	f.apply(strings.Replace(upgradeRules, "{n: count}", "{n: count, most: max(data.amount)}", 1))
	tr.agree(versions.First())

	// Until the switch, the first release opens what this one has written, and computes on from it.
	f.install("a", old)
	tr.agree(versions.First())
	f.install("a", "")
	f.install("c", "")
	tr.agree(versions.First())
	for _, stream := range []string{"sys.conflicts", "sys.compensations", "sys.rejected", "sys.late", "join.clicks", "window.tumbling", "window.sliding", "window.session"} {
		f.await(1, stream)
	}
	before := f.raw("a", "sys.rejected", client.Query{})

	f.eventually(func() error {
		upgrade, err := f.clients["b"].FinalizeUpgrade(t.Context(), client.ChangeOptions{})
		return errors.Join(err, unless(upgrade.State != client.UpgradePending, "the switch waits for %s", upgrade.WaitingFor))
	})
	tr.agree(versions.Supported())
	after := f.raw("a", "sys.rejected", client.Query{})
	if !slices.EqualFunc(before, after[:len(before)], func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
		t.Error("the switch has changed earlier reports")
	}
	if last := after[len(after)-1]; fields(before[0], "data.code") != "" || fields(last, "data.code") == "" || fields(last, "data.reason") == "" {
		t.Errorf("the first report is %s, and the last %s", before[0], last)
	}

	stop()
	running.Wait()
	f.signal("c", syscall.SIGTERM).wantExit(t, 0)
	f.runProgram(old, nil, "serve", "--config", f.file("c")).wantExit(t, 1, versions.Supported().String())
}

func TestANewMeshBeginsAtTheVersionsThatAllItsFoundersHave(t *testing.T) {
	for name, c := range map[string]struct {
		b    versions.Level
		want versions.Level
	}{"alike": {versions.Supported(), versions.Supported()}, "one is older": {versions.First(), versions.First()}} {
		t.Run(name, func(t *testing.T) {
			m := start(t, "a b", func(o *node.Options) {
				if o.Config.Name == "b" {
					o.Seams.Supports = c.b
				}
			})
			m.settle(m.publish("a", "s", events("1")).Cursor)
			for _, region := range m.regions {
				if v := m.status(region).Versions; (versions.Level{Format: v.Format, Semantics: v.Semantics}) != c.want {
					t.Errorf("%s has %+v", region, v)
				}
			}
		})
	}
}
