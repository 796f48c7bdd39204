package fold_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"replicator/internal/fold"
	"replicator/internal/fold/control"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/provisional/windowview"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/journal/consumers"
	"replicator/internal/test/foldtest"
	"replicator/windowing"
)

const brisk = "idle_after: 1s, out_of_order: 1s"

func passes(n int, pass func()) {
	for range n {
		pass()
	}
}

func comeBack(h *foldtest.History, pass func()) {
	h.Partition(2, 0)
	pass()
	h.ChangeView()
	passes(4, pass)
}

func timedAt(at time.Time, id string) string {
	return fmt.Sprintf(`{"specversion":"1.0","id":%q,"source":"test","type":%q,"subject":"k","time":%q}`, id, id[:1], at.Format(time.RFC3339Nano))
}

func resultsOf(t *testing.T, r *foldtest.Replica) (*windowview.Page, error) {
	return r.Windows.Read(t.Context(), windowview.Query{
		Name: "w", Starts: windowing.Span{Start: windowing.Earliest, End: windowing.Latest}, Limit: 1000, MaxBytes: 1 << 20,
	})
}

func TestALateCancellationBeatsASettledChangeOfAddress(t *testing.T) {
	h, r, pass := outage(t, "suspend_after: 2s\nstreams: {s: {conflicts: {policy: last-writer-wins, terminal: [cancel, ship], compensate: {move: unmove, cancel: uncancel}}}}")
	h.Publish(2, "s", foldtest.Event("cancel-a", "cancel", "a", "1"), foldtest.Event("cancel-b", "cancel", "b", "1"))
	h.ChangeView(2)
	pass()
	h.Publish(0, "s", foldtest.Event("move-a", "move", "a", "2"), foldtest.Event("ship-b", "ship", "b", "2"))
	pass()
	keys := func() (all []string) {
		states, err := r.Keys.Keys("s", []string{"a", "b"}, 1<<20)
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range states {
			current, _ := s.Register.Current()
			all = append(all, fmt.Sprint(gjson.GetBytes(current.Event, "id"), " ", s.Settled, " ", s.Missing))
		}
		return all
	}
	wantEach(t, "the keys while r2 is away", keys(), "move-a true [r2]", "ship-b true []")

	h.Partition(2, 0)
	h.Exchange()
	r.Take(h.HeldBy(0)...)
	wantEach(t, "the keys before its writes have settled", keys(), "cancel-a false [r2]", "ship-b false []")
	comeBack(h, pass)
	wantEach(t, "the keys in the end", keys(), "cancel-a true []", "ship-b true []")
	wantEach(t, "the compensations", fieldOfEach(r.Derived(derived.Compensations), "causationid"), "move-a", "cancel-b")
	if a := r.Fold.Progress().Absences; len(a) != 1 || a[0].Events != 2 || a[0].Keys != 1 || a[0].Until == 0 {
		t.Errorf("the absences are %+v", a)
	}
}

func TestAWindowThatWaitsForThePresentIsRevisedAndConfirmed(t *testing.T) {
	for _, shape := range []string{"tumbling: 1m", "session: 5s"} {
		h, r, pass := outage(t, "{suspend_after: 2s, retention: 2m, windows: {w: {stream: s, "+shape+", "+brisk+", lateness: 1s, wait_for: present, aggregates: {n: count}}}}")
		h.Publish(2, "s", foldtest.Event("away", "t", "both", "1"), foldtest.Event("also", "t", "both", "1"))
		h.Publish(0, "s", foldtest.Event("present", "t", "both", "1"), foldtest.Event("alone", "t", "one", "1"))
		h.ChangeView(2)
		passes(200, pass)
		r.Checkpoint()
		r.Crash(batchtest.Rand(1))
		emitted := func() []string {
			return fieldOfEach(r.Derived("window.w"), "[subject,data.revision,data.values.n,data.missing]")
		}
		wantEach(t, shape, emitted(), `["both",0,"1",["r2"]]`, `["one",0,"1",["r2"]]`)
		page, err := resultsOf(t, r)
		if err != nil || page.Results[0].State != "closed" || len(page.Results[0].Missing) != 1 {
			t.Fatalf("%s: while r2 is away the results are %+v, %v", shape, page, err)
		}

		comeBack(h, pass)
		wantEach(t, shape, emitted()[2:], `["both",1,"3",["r2"]]`, `["both",2,"3"]`, `["one",1,"1"]`)
		page, err = resultsOf(t, r)
		if err != nil || page.Results[0].State != "sealed" || page.Results[0].Missing != nil {
			t.Fatalf("%s: in the end the results are %+v, %v", shape, page, err)
		}
		if a := r.Fold.Progress().Absences; a[0].Results != 1 {
			t.Errorf("%s: the absences are %+v", shape, a)
		}
	}
}

func TestAWindowThatClosedBeforeASuspensionByHandNamesTheSilentMember(t *testing.T) {
	h, r, pass := outage(t, "windows: {w: {stream: s, tumbling: 5s, "+brisk+", aggregates: {n: count}}}")
	h.Publish(2, "s", foldtest.Event("away", "t", "k", "1"))
	h.Publish(0, "s", foldtest.Event("present", "t", "k", "1"))
	passes(20, pass)
	h.ChangeView(2)
	pass()
	results := func() []string {
		page, err := resultsOf(t, r)
		if err != nil || len(page.Results) != 1 {
			t.Fatalf("got %+v, %v", page, err)
		}
		return []string{page.Results[0].State, string(page.Results[0].Values), fmt.Sprint(page.Results[0].Missing)}
	}
	wantEach(t, "the result while r2 is away", results(), "closed", `{"n":"1"}`, "[r2]")
	comeBack(h, pass)
	wantEach(t, "the result in the end", results(), "closed", `{"n":"2"}`, "[]")
}

func TestALateBatchEntersASealedWindowAndIsExplained(t *testing.T) {
	rules := func(aggregate string) string {
		return "{suspend_after: 2s, windows: {w: {stream: s, tumbling: 1s, " + brisk + ", lateness: 1s, aggregates: {" + aggregate + ": count}}}}"
	}
	h, r, pass := outage(t, rules("n"))
	h.Partition(2, 0)
	then := h.Now
	h.Publish(0, "s", timedAt(then, "on time"))
	passes(10, pass)
	h.Partition(2, 1)
	h.Publish(2, "s", timedAt(then, "away"))
	h.ChangeView(2)
	pass()
	h.Publish(0, "s", timedAt(then, "too late"))
	pass()
	comeBack(h, pass)
	wantEach(t, "the late", fieldOfEach(r.Derived(derived.Late), "data.event.id"), "too late")
	for _, aggregate := range []string{"n", "m"} {
		h.Rules(0, rules(aggregate))
		passes(3, pass)
		x, err := r.Windows.Explain(t.Context(), windowview.ExplainQuery{
			Name: "w", Key: []string{"k"}, Start: windowing.TimeOf(then.Truncate(time.Second)), Limit: 10, MaxBytes: 1 << 20,
		})
		if err != nil || !x.Matches || x.Counted != 2 || gjson.GetBytes(x.Events[1], "id").Str != "away" {
			t.Fatalf("under the aggregate %s, the explanation is %+v, %v", aggregate, x, err)
		}
	}
}

func TestAJoinMatchesAcrossAnOutageThatOutlastsItsRetentionAndLateness(t *testing.T) {
	for waitFor, want := range map[string][]string{
		"all":     {`["join.matched"]`},
		"present": {`["join.unmatched",["r2"]]`, `["join.matched",1]`},
	} {
		h, r, pass := outage(t, "{suspend_after: 2s, retention: 20s, joins: {j: {left: {stream: s, types: [l]}, right: {stream: s, types: [r]}, within: 5s, lateness: 1s, "+
			brisk+", wait_for: "+waitFor+"}}}")
		h.Publish(0, "s", timedAt(h.Now, "left"))
		h.Publish(2, "s", timedAt(h.Now, "right"))
		h.ChangeView(2)
		for range 60 {
			pass()
			r.Checkpoint()
		}
		comeBack(h, pass)
		wantEach(t, waitFor, fieldOfEach(r.Derived("join.j"), "[type,data.missing,data.replaces.#]"), want...)
		wantEach(t, "the late", r.Derived(derived.Late))
	}
}

func TestALateRecordDoesNotMoveAConsumerBack(t *testing.T) {
	h, r, pass := outage(t, "suspend_after: 2s")
	moved, deleted := consumers.ID{Stream: "s", Name: "moved"}, consumers.ID{Stream: "s", Name: "deleted"}
	h.Control(2, consumers.Topic, consumers.Record(moved, "old"))
	h.Control(2, consumers.Topic, consumers.Record(deleted, "old"))
	h.ChangeView(2)
	pass()
	h.Control(0, consumers.Topic, consumers.Record(moved, "new"))
	h.Control(0, consumers.Topic, consumers.Record(deleted, ""))
	pass()
	check := func() {
		r.View(func(v fold.View) error {
			table, err := consumers.Load(v.State, v.Heads.Clock(), r.Journal)
			if err != nil {
				return err
			}
			first, _, _ := table.Get(moved)
			second, _, err := table.Get(deleted)
			wantEach(t, "the cursors", []string{first, second}, "new", "")
			return err
		})
	}
	h.Partition(2, 0)
	h.Exchange()
	r.Take(h.HeldBy(0)...)
	check()
	comeBack(h, pass)
	check()
}

func TestALateDeadLetterIsNotReportedAgainAfterALongOutage(t *testing.T) {
	h, r, pass := outage(t, "{suspend_after: 2s, dedup_window: 1m}")
	h.Control(2, control.DeadLettersTopic, deadLetter("a"))
	h.Control(0, control.DeadLettersTopic, deadLetter("a"))
	h.ChangeView(2)
	pass()
	h.Advance(time.Hour)
	pass()
	comeBack(h, pass)
	reports := func() []string { return fieldOfEach(r.Derived(derived.Rejected), "homeregion") }
	wantEach(t, "the reports", reports(), "r0")
	h.Control(1, control.DeadLettersTopic, deadLetter("a"))
	pass()
	wantEach(t, "the reports once every member has passed the window", reports(), "r0", "r1")
}

func TestAHotKeyShowsTheTerminalValueThatHasSettled(t *testing.T) {
	for _, c := range []struct{ readmitted, drained bool }{{false, false}, {false, true}, {true, true}} {
		h, r, _ := outage(t, "suspend_after: 2s\nstreams: {s: {conflicts: {policy: last-writer-wins, terminal: [cancel, ship]}}}")
		h.Publish(2, "s", foldtest.Event("cancel", "cancel", "k", "1"))
		h.Advance(time.Second)
		h.Publish(0, "s", foldtest.Event("ship", "ship", "k", "2"))
		h.ChangeView(2)
		h.Confirm()
		if c.readmitted {
			h.Partition(2, 0)
			h.ChangeView()
			h.Confirm()
		}
		h.Advance(time.Second)
		for i := range 100 {
			h.Publish(2, "s", foldtest.Event(fmt.Sprint("move", i), "move", "k", "3"))
		}
		r.Take(h.Batches...)
		current := func() string {
			state, err := r.Keys.Key("s", "k")
			if err != nil {
				t.Fatal(err)
			}
			w, _ := state.Register.Current()
			return gjson.GetBytes(w.Event, "id").Str
		}
		current()
		for r.Fold.Progress().Events.Position == 0 {
			r.Step()
		}
		if c.drained {
			r.Drain()
		}
		wantEach(t, fmt.Sprintf("the key with %+v", c), []string{current()}, "ship")
	}
}

// lateHistory has every kind of rule, and changes them while one region after another is suspended.
func lateHistory(t *testing.T, rng *rand.Rand, settings string) *foldtest.History {
	h := foldtest.NewHistory(t, 3)
	apply := func(r, version int) {
		h.Rules(r, fmt.Sprintf("%s\nstreams: {s: {conflicts: {policy: %s, compensate: {l: undo}}}}\n", settings, []string{"last-writer-wins", "type-priority, order: [r]"}[version%2])+
			fmt.Sprintf("windows: {w: {stream: s, tumbling: 2s, %s, aggregates: {n: count}}, "+
				"p: {stream: s, session: 1s, %[1]s, lateness: 1s, wait_for: present, aggregates: {n%d: count}}}\n", brisk, version)+
			fmt.Sprintf("joins: {j: {left: {stream: s, types: [l]}, right: {stream: s, types: [r]}, within: %ds, lateness: 1s, wait_for: present, %s}}", 1+version%2, brisk))
	}
	apply(0, 0)
	h.Confirm()
	for step := range 150 {
		h.Advance(time.Duration(rng.IntN(500)) * time.Millisecond)
		r := rng.IntN(3)
		switch dice := rng.IntN(40); {
		case dice < 16:
			id := rng.IntN(90)
			h.Publish(r, "s", timedAt(h.Now.Add(-time.Duration(rng.IntN(4))*time.Second), fmt.Sprint("lr"[id%2:][:1], id)))
		case dice < 24:
			h.Deliver(rng.IntN(3), r)
		case dice < 36:
			h.Confirm()
		case dice < 37:
			apply(r, step)
		default:
			suspendOnly(h, r, rng)
		}
	}
	h.Settle()
	h.ChangeView()
	for range 3 {
		h.Advance(10 * time.Second)
		h.Confirm()
	}
	return h
}

func TestLateEventsFoldAlikeWhateverIsTrimmedOrLost(t *testing.T) {
	foldtest.CollectRarely(t)
	for seed := range uint64(16) {
		rng := batchtest.Rand(seed)
		h := lateHistory(t, rng, []string{"suspend_after: 2s\n", ""}[seed%2]+"retention: 4s\ndedup_window: 10m")
		plain, shaken := foldtest.NewReplica(t, h.Members), foldtest.NewReplica(t, h.Members)
		plain.Take(h.Batches...)
		plain.Drain()
		shaken.Replay(rng, h.Delivery(rng), nil)
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { sameDerived(t, shaken, plain) })
	}
}

func TestProvisionalWindowsCountEachHeldEventOnceWhileOthersOvertakeIt(t *testing.T) {
	foldtest.CollectRarely(t)
	for seed := range uint64(10) {
		rng := batchtest.Rand(seed)
		h, _ := changingViews(t, rng)
		r, held, compared := foldtest.NewReplica(t, h.Members), map[[16]byte]bool{}, 0
		for _, b := range h.Delivery(rng) {
			r.Take(b)
			for i := 0; b.Kind == batch.Events && i < len(b.IDs); i++ {
				held[b.IDs[i]] = true
			}
			for steps := rng.IntN(4); steps > 0; steps-- {
				r.Step()
			}
			page, err := resultsOf(t, r)
			if err != nil {
				continue // there are no rules yet, or windows are being closed
			}
			total := 0
			for _, result := range page.Results {
				total += int(gjson.GetBytes(result.Values, "n").Int())
			}
			if total != len(held) {
				t.Fatalf("seed %d: the windows count %d events, and %d are held", seed, total, len(held))
			}
			compared++
		}
		if compared < len(h.Batches)/2 {
			t.Fatalf("seed %d: only %d of %d reads were answered", seed, compared, len(h.Batches))
		}
	}
}
