package scenario

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"replicator/client"
)

func TestKill9UnderWindowLoadLosesAndRepeatsNoResult(t *testing.T) {
	const seed, size = 4, 50 * time.Millisecond
	t.Log("seed", seed)
	rng, f := rand.New(rand.NewPCG(seed, 0)), startFleet(t, "a b")
	f.apply(usageRule("tumbling: 50ms, out_of_order: 50ms, idle_after: 200ms"))

	// A reader follows a with one cursor throughout, and so sees results that a has not yet checkpointed.
	var all []usage
	var followed []json.RawMessage
	var cursor string
	follow := func() int {
		page, err := f.clients["a"].Read(t.Context(), "window.usage", client.Query{Cursor: cursor})
		must(t, err)
		followed, cursor = append(followed, page.Events...), page.Cursor
		return len(page.Events)
	}
	send := func(region string) {
		for range 10 {
			at := time.Now().Add(-time.Duration(rng.IntN(2) * rng.IntN(int(time.Second))))
			all = append(all, usage{fmt.Sprint(len(all)), "used", fmt.Sprint("key-", rng.IntN(5)), at, strconv.Itoa(rng.IntN(1000))})
		}
		f.publish(region, "usage", encode(all[len(all)-10:]...))
	}
	for _, victim := range []string{"a", "b", "a"} {
		goal := len(followed) + 100 + rng.IntN(400)
		f.eventually(func() error {
			send("a")
			send("b")
			follow()
			return unless(len(followed) >= goal, "the reader has %d results, want %d", len(followed), goal)
		})
		send(victim)
		f.signal(victim, syscall.SIGKILL)
		send(map[string]string{"a": "b", "b": "a"}[victim])
		f.serve(victim)
		f.converge(len(all))
	}
	f.wantResults("usage", batchResults(size, all)...)
	for follow() > 0 {
	}
	for _, region := range f.regions {
		wantIDs(t, "followed, against the stream in "+region, column(followed, "@this"), column(f.raw(region, "window.usage", client.Query{}), "@this")...)
	}
}

// zoneData returns the environment of a machine on which São Paulo has a fixed offset.
func zoneData(t *testing.T, hours int32) []string {
	file := append([]byte("TZif"), make([]byte, 32)...)
	file, err := binary.Append(file, binary.BigEndian, []int32{1, 4, hours * 3600}) // one type, four bytes of names
	must(t, err)
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "America"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "America", "Sao_Paulo"), append(file, "\x00\x00TST\x00"...), 0o600))
	return []string{"ZONEINFO=" + dir}
}

func TestRegionsWithDifferentZoneDataCutDaysAlike(t *testing.T) {
	// Neither offset is the true one, so a result shows whose data was used.
	f := startFleetWith(t, "a b", map[string][]string{"a": zoneData(t, -5), "b": zoneData(t, 9)})
	rules := usageRule("calendar: {unit: day, zone: America/Sao_Paulo}, idle_after: 200ms")
	f.apply(rules)
	day := time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC)
	f.publish("a", "usage", encode(usage{"1", "used", "acme", day.Add(4 * time.Hour), "1"}))
	f.publish("b", "usage", encode(usage{"2", "used", "acme", day.Add(6 * time.Hour), "2"}))
	f.converge(2)
	f.signal("b", syscall.SIGKILL)
	f.serve("b")
	f.publish("b", "usage", encode(usage{"3", "used", "acme", day.Add(16 * time.Hour), "4"}))
	f.converge(3)
	want := []string{
		`acme [2024-05-31T05:00:00Z, 2024-06-01T05:00:00Z) {"n":"1","total":"1"}`,
		`acme [2024-06-01T05:00:00Z, 2024-06-02T05:00:00Z) {"n":"2","total":"6"}`,
	}
	f.wantResults("usage", want...)

	// An unrelated change, made through the other machine, moves no day.
	_, err := f.clients["b"].ApplyRules(t.Context(), []byte(rules+lastWriterWins), client.ApplyOptions{})
	must(t, err)
	f.inForce(2)
	f.wantResults("usage", want...)
}

func TestBadAmountsAreRejectedAndStopNothing(t *testing.T) {
	f := startFleet(t, "a b")
	f.apply(usageRule("tumbling: 1h, idle_after: 200ms"))
	at := time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC)
	bad := []struct{ amount, reason string }{{`"twelve"`, "not a number"}, {"1e999999", "digits"}, {`"-1e-999999"`, "digits"}, {"[1]", "not a single value"}}
	list := []usage{{"before", "used", "acme", at, "1"}}
	for i, b := range bad {
		list = append(list, usage{fmt.Sprint("bad-", i), "used", "acme", at, b.amount})
	}
	f.publish("a", "usage", encode(append(list, usage{"beside", "used", "acme", at, `"2.5"`})...))
	f.converge(6)
	f.signal("a", syscall.SIGKILL)
	f.serve("a")
	f.publish("a", "usage", encode(usage{"after", "used", "acme", at, "4"}))
	f.converge(7)
	f.wantResults("usage", `acme [2024-06-01T00:00:00Z, 2024-06-01T01:00:00Z) {"n":"3","total":"7.5"}`)
	for _, region := range f.regions {
		rejected := f.raw(region, "sys.rejected", client.Query{})
		wantIDs(t, "rejected in "+region, column(rejected, "data.event.id"), numbered("bad", len(bad))...)
		for i, why := range column(rejected, "data.rule", "data.reason") {
			must(t, unless(containsAll(why, []string{"usage", "data.amount", bad[i].reason}), "the reason for %s is %q", bad[i].amount, why))
		}
	}
	f.eventually(f.healthy)
}

func TestStatusShowsWatermarksAndWhoHoldsThemBack(t *testing.T) {
	f := startFleet(t, "a b c")
	f.apply(usageRule("tumbling: 1m, out_of_order: 1m, idle_after: 1h"))
	send := func(region string, minute int) {
		f.publish(region, "usage", encode(usage{fmt.Sprint(minute), "used", "acme", time.Date(2024, 6, 1, 0, minute, 0, 0, time.UTC), "1"}))
	}
	shows := func(rows ...string) {
		t.Helper()
		f.eventually(func() error {
			p := f.run("status", "--server", f.process("a").http)
			p.wantExit(t, 0)
			return unless(containsAll(strings.Join(strings.Fields(p.output()), " ")+" ", rows), "status lacks some of %q:\n%s", rows, p.output())
		})
	}
	send("a", 30)
	send("b", 10)
	f.converge(2)
	shows("held by c ")
	send("c", 20)
	f.converge(3)
	shows("windows.usage (all) 2024-06-01T00:09:00Z held by b ", "a 2024-06-01T00:29:00Z active", "b 2024-06-01T00:09:00Z holds it back", "c 2024-06-01T00:19:00Z active")

	// Once a is cut off it cannot know that b has moved on, and blames both.
	f.isolate("a")
	send("b", 40)
	f.eventually(func() error {
		held := f.status("a").Watermarks[0].HeldBy
		return unless(slices.Equal(held, []string{"b", "c"}), "held by %q", held)
	})
	f.isolate("")
	f.converge(4)
	shows("windows.usage (all) 2024-06-01T00:19:00Z held by c ")
}

func TestStatusShowsTheProgressOfAComputation(t *testing.T) {
	const total = 20_000
	f := startFleet(t, "a")
	at := time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC)
	for ids := range slices.Chunk(numbered("e", total), 500) {
		var list []usage
		for _, id := range ids {
			list = append(list, usage{id, "used", "acme", at, "1"})
		}
		f.publish("a", "usage", encode(list...))
	}
	// A computation can end between two looks, so the rule changes until one is seen under way.
	size := 50
	f.eventually(func() error {
		size++
		applied := make(chan error, 1)
		go func() {
			_, err := f.clients["a"].ApplyRules(t.Context(), []byte(usageRule(fmt.Sprintf("sliding: {size: %dm, slide: 1m}", size))), client.ApplyOptions{})
			applied <- err
		}()
		seen := false
		for busy := true; busy; {
			answered := len(applied) > 0
			computing := f.status("a").Computing
			busy = !answered || len(computing) > 0
			for _, c := range computing {
				seen = seen || c.Rule == "windows.usage" && c.Events > 0 && c.Events < total && !c.Reached.IsZero()
			}
		}
		must(t, <-applied)
		return unless(seen, "status never showed a computation part of the way")
	})
	results := f.windows("a", "usage")
	if len(results) != size {
		t.Fatalf("got %d results, want %d", len(results), size)
	}
	for _, r := range results {
		wantIDs(t, spanOf(r), []string{string(r.Values)}, `{"n":"20000","total":"20000"}`)
	}
}
