package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"replicator/chaos/internal/sim"
)

func TestTheCommandLineGivesItsExitStatus(t *testing.T) {
	for args, want := range map[string]struct {
		code int
		text string
	}{
		"--seeds 2 --from 7":   {0, "2 of 2 seeds passed"},
		"--seed 3 -v":          {0, "the mesh heals"},
		"--help":               {0, "-outage"},
		"5":                    {2, "pass --seed N"},
		"-v":                   {2, "pass --seed N"},
		"--seed 1 --seeds 2":   {2, "leave out"},
		"--fresh --from 2":     {2, "leave out"},
		"--fresh --seed 2":     {2, "leave out"},
		"--lopsided --upgrade": {2, "leave out"},
		"--lopsided --seed 9":  {0, "running seed 9"},
		"--seeds 0":            {2, "at least 1"},
		"--seeds -1":           {2, "invalid value"},
		"--outage 100000h":     {2, "from 0 to 720h"},
		"--outage three-days":  {2, "invalid value"},
	} {
		var out strings.Builder
		if code := run(t.Context(), strings.Fields(args), &out, &out); code != want.code || !strings.Contains(out.String(), want.text) {
			t.Errorf("%s: exit %d, want %d and %q in:\n%s", args, code, want.code, want.text, &out)
		}
	}
}

func TestAFailingSeedIsNamedWithItsCommand(t *testing.T) {
	var out strings.Builder
	s := &sweep{from: 10, count: 5, outage: time.Hour, out: &out, progress: io.Discard, simulate: func(o sim.Options) (_ sim.Result, err error) {
		if o.Seed == 14 {
			err = errors.New("planted")
		}
		return sim.Result{}, err
	}}
	if s.run(t.Context()) {
		t.Error("the sweep passed")
	}
	for _, want := range []string{"seed 14 failed: planted", "4 of 5 seeds passed", "go run ./chaos/cmd/simulate --seed 14 --outage 1h0m0s -v"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}

func TestFreshSweepsRunOtherSeedsAndSayWhich(t *testing.T) {
	ran := map[uint64]bool{}
	for range 3 {
		s, err := parse([]string{"--fresh", "--seeds", "1"}, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		var seed uint64
		s.out, s.simulate = &out, func(o sim.Options) (sim.Result, error) {
			seed = o.Seed
			return sim.Result{}, nil
		}
		s.run(t.Context())
		if seed < firstFresh || ran[seed] || !strings.Contains(out.String(), fmt.Sprintf("--from %d ", seed)) {
			t.Errorf("it ran seed %d after %v, and printed:\n%s", seed, ran, &out)
		}
		ran[seed] = true
	}
}

func TestAnInterruptedSweepDoesNotPass(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out strings.Builder
	if code := run(ctx, nil, &out, &out); code != 1 || !strings.Contains(out.String(), "100 were not run") {
		t.Errorf("exit %d:\n%s", code, &out)
	}
}
