package sim

import (
	"bytes"
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"replicator/chaos/internal/checker"
)

func TestSeedsPassAndRepeat(t *testing.T) {
	var total Counts
	held, traces := map[checker.Promise]bool{}, map[uint64]bool{}
	for seed := uint64(1); seed <= 30; seed++ {
		first, err := Run(Options{Seed: seed})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		var story strings.Builder
		if again, _ := Run(Options{Seed: seed, Log: &story}); again.Trace != first.Trace || story.Len() == 0 {
			t.Errorf("seed %d gave the trace %x, and then %x with a story of %d bytes", seed, first.Trace, again.Trace, story.Len())
		}
		if traces[first.Trace] {
			t.Errorf("seed %d has the trace of another", seed)
		}
		traces[first.Trace] = true
		total.Add(first.Counts)
		for _, v := range first.Verdicts {
			held[v.Promise] = held[v.Promise] || v.Outcome == checker.Held
		}
	}
	if min(total.Events, total.Faults, total.Restarts, total.Trims, total.Epochs, total.Joins, total.Upgrades, total.StateFaults, total.SlowReads, total.MostWork) == 0 {
		t.Errorf("the seeds reached only %+v", total)
	}
	for promise, ok := range held {
		if !ok {
			t.Errorf("no seed put %s to the test", promise)
		}
	}
}

func TestLopsidedSeedsPassAndRepeat(t *testing.T) {
	var total Counts
	for seed := uint64(4); seed <= 7; seed++ {
		first, err := Run(Options{Seed: seed, Lopsided: true})
		if err != nil || first.Events < 100 {
			t.Fatalf("seed %d settled %d events: %v", seed, first.Events, err)
		}
		if again, _ := Run(Options{Seed: seed, Lopsided: true}); again.Trace != first.Trace || again.MostWork != first.MostWork {
			t.Errorf("seed %d gave %+v, and then %+v", seed, first, again)
		}
		total.Add(first.Counts)
	}
	if total.MostWork < 1<<20 {
		t.Errorf("no step took more than %d bytes of work", total.MostWork)
	}
}

func TestARunLeavesNoTaskBehind(t *testing.T) {
	w := newWorld(Options{Seed: 1}, t.TempDir())
	w.run()
	stacks := make([]byte, 16<<20)
	stacks = stacks[:runtime.Stack(stacks, true)]
	if w.failure != nil || bytes.Contains(stacks, []byte("newTask")) {
		t.Errorf("the run ended with %v, and left these goroutines:\n%s", w.failure, stacks)
	}
}

func TestOutageOfThreeDays(t *testing.T) {
	const outage = 72 * time.Hour
	for _, membership := range []bool{false, true} {
		w := newWorld(Options{Seed: 1, Outage: outage}, t.TempDir())
		w.plan.membership = membership
		w.run()
		// Nobody need notice the absence of a region that has been removed.
		noticed := membership || w.verdicts.Of(checker.Loud).Checks >= outageLeaps
		if err := errors.Join(w.failure, w.verdicts.Err()); err != nil || w.now < outage || !noticed {
			t.Errorf("with membership %t, seed 1 ran for %s, with the verdicts %+v: %v", membership, w.now, w.verdicts, err)
		}
	}
}

func TestARunFailsOnAnUnexcusedFault(t *testing.T) {
	for want, fault := range map[string]func(*world){
		"panic: planted": func(*world) { panic("planted") },
		"stopped: it was killed": func(w *world) {
			w.nodes[0].region.Kill()
		},
		"is not at rest": func(w *world) {
			w.sleep(w.plan.length / 2)
			w.route(w.nodes[0], w.nodes[1]).partitions++
		},
	} {
		w := newWorld(Options{Seed: 1}, t.TempDir())
		w.plan.faults, w.plan.membership = []func(*world){fault}, false
		w.run()
		if w.failure == nil {
			w.failure = w.verdicts.Err()
		}
		if w.failure == nil || !strings.Contains(w.failure.Error(), want) {
			t.Errorf("got %v, want %q", w.failure, want)
		}
	}
}

func BenchmarkSeed(b *testing.B) {
	for seed := uint64(1); b.Loop(); seed++ {
		if _, err := Run(Options{Seed: seed}); err != nil {
			b.Errorf("seed %d: %v", seed, err)
		}
	}
}
