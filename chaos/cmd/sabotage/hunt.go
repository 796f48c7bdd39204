package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"replicator/chaos/internal/checker"
)

// These seeds end the search.
const lastPlainSeed, lastLopsidedSeed = 500, 24

// simulator is the path of a build of chaos/cmd/simulate.
type simulator string

// failure is what the simulator said of a seed that failed.
type failure struct {
	seed int
	text string
}

// firstFailure runs seeds until one fails, and returns nil if none does.
func (s simulator) firstFailure(ctx context.Context, from, to int, lopsided bool) (*failure, error) {
	cmd := exec.CommandContext(ctx, string(s), "--fail-fast", "--from", strconv.Itoa(from), "--seeds", strconv.Itoa(to-from+1), "--lopsided="+strconv.FormatBool(lopsided))
	// An interrupt lets it remove its files.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 5*time.Second
	out, err := cmd.CombinedOutput()
	if err == nil || ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if f := lowestFailure(string(out)); f != nil {
		return f, nil
	}
	return nil, fmt.Errorf("the simulator named no seed: %w\n%s", err, out)
}

var failedSeed = regexp.MustCompile(`(?m)^seed (\d{1,9}) failed: `)

// lowestFailure does not depend on how many seeds ran at once, since they begin in order.
func lowestFailure(out string) (lowest *failure) {
	texts := failedSeed.Split(out, -1)
	for i, match := range failedSeed.FindAllStringSubmatch(out, -1) {
		if seed, _ := strconv.Atoi(match[1]); lowest == nil || seed < lowest.seed {
			lowest = &failure{seed, texts[i+1]}
		}
	}
	return lowest
}

// finding returns the checker's first words on a promise, or "" if it was not broken.
func (f failure) finding(p checker.Promise) string {
	match := regexp.MustCompile(`(?m)^` + string(p) + ` is broken \(\d+ found\):\n(.*)`).FindStringSubmatch(f.text)
	if match == nil {
		return ""
	}
	return strings.TrimSpace(match[1])
}

// simulateWith says which seed catches a fault, and how.
func simulateWith(ctx context.Context, root, dir string, f fault, sound simulator) (string, error) {
	faulty, err := build(ctx, root, dir, "simulate", "faulty", f.edits)
	if err != nil {
		return "", err
	}
	caught, err := hunt(ctx, simulator(faulty), sound, f.breaks)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("seed %d breaks %s\n  %s", caught.seed, f.breaks, caught.finding(f.breaks)), nil
}

// hunt returns the first seed that breaks the promise with the fault, and passes without it.
func hunt(ctx context.Context, faulty, sound simulator, p checker.Promise) (*failure, error) {
	otherwise, lastSeed, lopsided := 0, lastPlainSeed, p == checker.Bounded
	if lopsided {
		lastSeed = lastLopsidedSeed
	}
	for from := 1; from <= lastSeed; otherwise++ {
		f, err := faulty.firstFailure(ctx, from, lastSeed, lopsided)
		if err != nil {
			return nil, err
		} else if f == nil {
			break
		}
		from = f.seed + 1
		if f.finding(p) == "" {
			continue
		}
		control, err := sound.firstFailure(ctx, f.seed, f.seed, lopsided)
		if control != nil {
			return nil, fmt.Errorf("seed %d fails without the fault too: %s", f.seed, control.text)
		}
		return f, err
	}
	return nil, fmt.Errorf("it survived: none of %d seeds broke %s, and %d failed in another way", lastSeed, p, otherwise)
}
