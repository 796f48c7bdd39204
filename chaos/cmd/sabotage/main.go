// Sabotage shows that the checker bites. It builds the simulator with one fault
// after another, and requires that a seed breaks the promise which the fault
// attacks. Faults in the protocol of views go to the search instead. The faults reach the compiler as an overlay, so no file is changed.
//
//	go run ./chaos/cmd/sabotage [NAME…]
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

func main() {
	chosen, err := choose(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "sabotage:", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = run(ctx, chosen, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "sabotage:", err)
		os.Exit(1)
	}
}

// choose returns the named faults, or all.
func choose(names []string) (chosen []fault, err error) {
	all := slices.Concat(faults, protocolFaults)
	if len(names) == 0 {
		return all, nil
	}
	var known []string
	for _, f := range all {
		known = append(known, f.name)
	}
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("%q is no fault; name none for all, or some of:\n  %s", name, strings.Join(known, "\n  "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// run fails unless every fault was caught.
func run(ctx context.Context, chosen []fault, out io.Writer) (err error) {
	root, err := moduleRoot(ctx)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "replicator-sabotage-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	sound, err := build(ctx, root, dir, "simulate", "sound", nil)
	if err != nil {
		return err
	}
	var missed []string
	for _, f := range chosen {
		var caught string
		if f.breaks == "" {
			caught, err = searchWith(ctx, root, dir, f)
		} else {
			caught, err = simulateWith(ctx, root, dir, f, simulator(sound))
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			missed = append(missed, f.name)
			fmt.Fprintf(out, "%s: NOT CAUGHT\n  %v\n", f.name, err)
		default:
			fmt.Fprintf(out, "%s: %s\n", f.name, caught)
		}
	}
	if len(missed) > 0 {
		return fmt.Errorf("not caught: %s", strings.Join(missed, ", "))
	}
	fmt.Fprintf(out, "caught: %d of %[1]d\n", len(chosen))
	return nil
}
