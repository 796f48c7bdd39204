package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	"replicator/chaos/internal/sim"
)

const (
	progressEvery = 5 * time.Second
	// maxListed bounds the failures that are described and listed. All are counted.
	maxListed = 100
)

// sweep runs a range of seeds on all cores.
type sweep struct {
	from, count         uint64
	outage              time.Duration
	membership, upgrade bool
	fresh, lopsided     bool
	views, orders       bool
	verbose, failFast   bool
	simulate            func(sim.Options) (sim.Result, error)
	out, progress       io.Writer

	mu                  sync.Mutex
	begun, done, failed uint64
	listed              []uint64
	total               sim.Counts
	hours               float64
	began, shown        time.Time
}

// run reports whether all seeds ran and passed.
func (s *sweep) run(ctx context.Context) bool {
	s.began, s.shown = time.Now(), time.Now()
	if s.fresh {
		fmt.Fprintf(s.out, "starting from seed %d; to repeat this sweep, pass --from %[1]d in place of --fresh\n", s.from)
	}
	var workers sync.WaitGroup
	for range s.atOnce() {
		workers.Go(func() {
			for seed, ok := s.next(); ok && ctx.Err() == nil; seed, ok = s.next() {
				opts := sim.Options{Seed: seed, Outage: s.outage, Membership: s.membership, Upgrade: s.upgrade, Views: s.views, Orders: s.orders, Lopsided: s.lopsided}
				if s.lopsided {
					fmt.Fprintf(s.progress, "running seed %d\n", seed)
				}
				if s.verbose {
					opts.Log = s.out
				}
				result, err := s.simulate(opts)
				s.record(seed, result, err)
			}
		})
	}
	workers.Wait()
	s.summarise()
	return s.failed == 0 && s.done == s.count
}

// atOnce is 1 for lopsided seeds. A cap on memory is then one on each seed, and the last that was named broke it.
func (s *sweep) atOnce() int {
	if s.lopsided {
		return 1
	}
	return runtime.GOMAXPROCS(0)
}

func (s *sweep) next() (seed uint64, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.begun == s.count || s.failFast && s.failed > 0 {
		return 0, false
	}
	s.begun++
	return s.from + s.begun - 1, true
}

func (s *sweep) record(seed uint64, r sim.Result, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.done++
	s.hours += r.Simulated.Hours()
	s.total.Add(r.Counts)
	if s.count == 1 {
		for _, v := range r.Verdicts {
			fmt.Fprintf(s.out, "%-10s  %s (%d checks)\n", v.Promise, v.Outcome, v.Checks)
		}
		fmt.Fprintf(s.out, "trace %016x\n", r.Trace)
	}
	if err != nil {
		s.failed++
		if len(s.listed) < maxListed {
			s.listed = append(s.listed, seed)
			fmt.Fprintf(s.out, "seed %d failed: %v\n", seed, err)
		}
	}
	if time.Since(s.shown) >= progressEvery {
		s.shown = time.Now()
		left := time.Duration(float64(time.Since(s.began)) / float64(s.done) * float64(s.count-s.done))
		fmt.Fprintf(s.progress, "%d of %d seeds, %d failed, about %s left\n", s.done, s.count, s.failed, left.Round(time.Second))
	}
}

func (s *sweep) summarise() {
	fmt.Fprintf(s.out, "%d of %d seeds passed in %s: %.1f simulated hours, %d events, %d faults, %d restarts, %d trimmed segments, %d changes of members, %d joins, %d upgrades\n",
		s.done-s.failed, s.count, time.Since(s.began).Round(100*time.Millisecond), s.hours, s.total.Events, s.total.Faults, s.total.Restarts, s.total.Trims, s.total.Epochs, s.total.Joins, s.total.Upgrades)
	fmt.Fprintf(s.out, "%d faults of a state store, %d events taken by slow consumers, at most %d KiB of work in a step of the fold\n",
		s.total.StateFaults, s.total.SlowReads, s.total.MostWork>>10)
	fmt.Fprintf(s.out, "%d changes of view, %d regions seen to settle while a minority was cut off\n", s.total.Views, s.total.Majorities)
	if s.done < s.count {
		fmt.Fprintf(s.out, "%d were not run\n", s.count-s.done)
	}
	if s.failed == 0 {
		return
	}
	fmt.Fprintf(s.out, "%d failed; to see why:\n", s.failed)
	flags := ""
	if s.outage > 0 {
		flags = " --outage " + s.outage.String()
	}
	if s.membership {
		flags += " --membership"
	}
	if s.orders {
		flags += " --orders"
	}
	if s.upgrade {
		flags += " --upgrade"
	}
	if s.views {
		flags += " --views"
	}
	if s.lopsided {
		flags += " --lopsided"
	}
	slices.Sort(s.listed)
	for _, seed := range s.listed {
		fmt.Fprintf(s.out, "  go run ./chaos/cmd/simulate --seed %d%s -v\n", seed, flags)
	}
}
