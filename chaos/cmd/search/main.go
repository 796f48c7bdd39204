// Search checks the protocol of views: every history of each small scenario, and then random
// histories of larger meshes. It prints the first history that breaks a promise.
//
//	go run ./chaos/cmd/search [--seeds N] [--deeper N] [SCENARIO…]
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"slices"

	"replicator/chaos/internal/search"
)

func main() {
	seeds := flag.Uint64("seeds", 2000, "how many random histories to check")
	deeper := flag.Int("deeper", 0, "how many more batches each scenario may write; each costs about ten times the time")
	flag.Parse()
	if err := run(os.Stdout, flag.Args(), *deeper, *seeds); err != nil {
		fmt.Fprintln(os.Stderr, "search:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, names []string, deeper int, seeds uint64) error {
	scenarios := search.Scenarios()
	for _, name := range names {
		if name != "random" && !slices.ContainsFunc(scenarios, func(s search.Scenario) bool { return s.Name == name }) {
			return fmt.Errorf("%q is no scenario", name)
		}
	}
	chosen := func(name string) bool { return len(names) == 0 || slices.Contains(names, name) }
	for _, s := range scenarios {
		if !chosen(s.Name) {
			continue
		}
		s.Batches += deeper
		r, err := search.All(s)
		if err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
		report(out, s.Name, r)
	}
	if !chosen("random") {
		return nil
	}
	var sum search.Result
	for seed := range seeds {
		r, err := search.Random(seed)
		if err != nil {
			return fmt.Errorf("random, seed %d: %w", seed, err)
		}
		sum = search.Result{Histories: sum.Histories + r.Histories, Changes: sum.Changes + r.Changes, Late: sum.Late + r.Late}
	}
	report(out, "random", sum)
	return nil
}

func report(out io.Writer, name string, r search.Result) {
	fmt.Fprintf(out, "%s: %d histories hold, %d with a change of view, %d with a late event\n", name, r.Histories, r.Changes, r.Late)
}
