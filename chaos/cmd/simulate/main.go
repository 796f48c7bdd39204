// Simulate runs seeds of the simulator, and names those that break a promise.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"replicator/chaos/internal/sim"
)

// Fresh sweeps start far above the seeds that people type, and among so many that two hardly ever overlap.
const firstFresh, freshSeeds = 1e12, 1e15

func main() {
	// A run's heap is small and short-lived, so the default would collect all the time.
	debug.SetGCPercent(1000)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	context.AfterFunc(ctx, stop) // a second signal ends a run that hangs
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// run returns 0 if every seed passed, 1 if not, and 2 for a wrong command line.
func run(ctx context.Context, args []string, out, progress io.Writer) int {
	s, err := parse(args, progress)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	}
	if err != nil {
		return 2
	}
	if s.lopsided {
		debug.SetGCPercent(50) // the heap must stay close to what is in use, to fit under a cap
	}
	s.simulate, s.out, s.progress = sim.Run, out, progress
	passed := s.run(ctx)
	if !passed {
		return 1
	}
	return 0
}

func parse(args []string, usage io.Writer) (*sweep, error) {
	s, flags := &sweep{}, flag.NewFlagSet("simulate", flag.ContinueOnError)
	flags.SetOutput(usage)
	flags.Uint64Var(&s.count, "seeds", 100, "how many seeds to run")
	flags.Uint64Var(&s.from, "from", 1, "the first seed")
	fresh := flags.Bool("fresh", false, "start from a random seed, so as to run seeds that nobody has")
	one := flags.Uint64("seed", 0, "run only this seed")
	flags.BoolVar(&s.verbose, "v", false, "with --seed, print all that happens")
	flags.BoolVar(&s.failFast, "fail-fast", false, "stop at the first seed that fails")
	flags.BoolVar(&s.membership, "membership", false, "change the members in every seed")
	flags.BoolVar(&s.orders, "orders", false, "place, change, cancel and ship orders in every seed that does not upgrade")
	flags.BoolVar(&s.upgrade, "upgrade", false, "found the mesh at the first versions and upgrade it, in every seed")
	flags.BoolVar(&s.views, "views", false, "let a majority go on without the others in every seed")
	flags.BoolVar(&s.lopsided, "lopsided", false, "add one huge key, hot keys, bridged sessions or a many-to-many join, and run one seed at a time")
	flags.DurationVar(&s.outage, "outage", 0, "take one region away for this long, such as 72h")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	if given["seed"] {
		s.from, s.count = *one, 1
	}
	if *fresh {
		s.from, s.fresh = firstFresh+rand.Uint64N(freshSeeds), true
	}
	var err error
	switch {
	case flags.NArg() > 0:
		err = fmt.Errorf("%q is no flag; for one seed, pass --seed N", flags.Arg(0))
	case given["seed"] && (given["seeds"] || given["from"]):
		err = errors.New("--seed runs one seed; leave out --seeds and --from")
	case *fresh && (given["seed"] || given["from"]):
		err = errors.New("--fresh chooses the first seed; leave out --seed and --from")
	case s.lopsided && s.upgrade:
		err = errors.New("the first versions do not bound a step; leave out --lopsided or --upgrade")
	case s.lopsided && s.views:
		err = errors.New("a lopsided run has no views; leave out --lopsided or --views")
	case s.verbose && !given["seed"]:
		err = errors.New("-v tells the story of one seed; pass --seed N")
	case s.count == 0 || s.count-1 > math.MaxUint64-s.from:
		err = errors.New("--seeds must be at least 1, and the last seed below 2^64")
	case s.outage < 0 || s.outage > sim.MaxOutage:
		err = fmt.Errorf("--outage must be from 0 to %dh", sim.MaxOutage/time.Hour)
	}
	if err != nil {
		fmt.Fprintln(usage, "simulate:", err)
	}
	return s, err
}
