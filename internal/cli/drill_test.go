//go:build unix

package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"replicator/chaos"
	"replicator/internal/node/localmesh/meshtest"
)

func runDrill(t *testing.T, args ...string) (status int, stdout, stderr string) {
	var out, progress bytes.Buffer
	status = Run(t.Context(), append([]string{"drill"}, args...), strings.NewReader(""), &out, &progress)
	return status, out.String(), progress.String()
}

func checkEmpty(dir string) error {
	left, err := os.ReadDir(dir)
	if len(left) > 0 {
		return errors.New(left[0].Name() + " is left behind")
	}
	return err
}

func TestDrillJudgesEveryPromiseAndLeavesOnlyItsReport(t *testing.T) {
	t.Parallel()
	dir, page := t.TempDir(), filepath.Join(t.TempDir(), "drill.html")
	status, out, progress := runDrill(t, "duplicate-flood", "--for", "1s", "--seed", "7", "--json", "--dir", dir, "--report", page)
	type series struct {
		Name   string
		Points []any
	}
	var report struct {
		Passed   bool
		Seed     uint64
		Verdicts []chaos.Verdict
		Faults   []any
		Charts   []struct {
			Title  string
			Series []series
		}
	}
	if err := json.Unmarshal([]byte(out), &report); status != 0 || err != nil || !strings.Contains(progress, "frankfurt is cut off") {
		t.Fatalf("status %d, %v:\n%s\n%s", status, err, progress, out)
	}
	if !report.Passed || report.Seed != 7 || len(report.Verdicts) != 8 || len(report.Faults) != 2 || len(report.Charts) != 5 {
		t.Errorf("got %s", out)
	}
	for _, v := range report.Verdicts {
		// The partition is so short that no sample of status need fall in it.
		if v.Outcome != chaos.Held && v.Promise != "loud" {
			t.Errorf("%+v", v)
		}
	}
	for _, chart := range report.Charts {
		if !slices.ContainsFunc(chart.Series, func(s series) bool { return s.Name == "virginia" && len(s.Points) > 0 }) {
			t.Errorf("%s has no samples", chart.Title)
		}
	}
	html, err := os.ReadFile(page)
	if err := errors.Join(err, checkEmpty(dir)); err != nil || bytes.Count(html, []byte("<svg")) != 5 {
		t.Errorf("%v, and a page of %d bytes", err, len(html))
	}
}

// The directory goes only once every node has ended, so its absence shows both.
func TestDrillCleansUpAfterASignal(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			cmd := exec.CommandContext(t.Context(), os.Args[0], "drill", "partition", "--for", "1m", "--dir", dir)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			pipe, err := cmd.StderrPipe()
			if err := errors.Join(err, cmd.Start()); err != nil {
				t.Fatal(err)
			}
			for lines := bufio.NewScanner(pipe); lines.Scan() && !strings.Contains(lines.Text(), "the mesh is up"); {
			}
			if checkEmpty(dir) == nil {
				t.Error("the drill has no data yet")
			}
			// A terminal signals the whole group.
			if err := syscall.Kill(-cmd.Process.Pid, signal); err != nil {
				t.Fatal(err)
			}
			rest, _ := io.ReadAll(pipe)
			_ = cmd.Wait()
			if signal == syscall.SIGINT {
				if err := checkEmpty(dir); err != nil || cmd.ProcessState.ExitCode() != 1 || !bytes.Contains(rest, []byte("interrupted")) {
					t.Errorf("%v, %v: %s", err, cmd.ProcessState, rest)
				}
			}
			meshtest.Eventually(t, func() error { return checkEmpty(dir) })
		})
	}
}

func TestDrillFailsOnABrokenPromiseAndStillReports(t *testing.T) {
	report := chaos.Report{Seed: 5, Verdicts: []chaos.Verdict{{Promise: "once", Outcome: chaos.Broken, Details: []string{"event 9 came twice"}}}}
	var out bytes.Buffer
	page := filepath.Join(t.TempDir(), "drill.html")
	err := finishDrill(&out, &report, false, page)
	html, _ := os.ReadFile(page)
	if err == nil || !strings.Contains(err.Error(), "--seed 5 found broken: once") || !strings.Contains(out.String(), "BROKEN") || !bytes.Contains(html, []byte("came twice")) {
		t.Errorf("%v:\n%s", err, &out)
	}
}

func TestDrillListsTheDrillsAndRefusesBadArguments(t *testing.T) {
	if status, out, _ := runDrill(t, "list"); status != 0 || strings.Count(out, "\n") != 1+len(chaos.Drills()) || !strings.Contains(out, "\nrehydration-storm ") {
		t.Errorf("status %d:\n%s", status, out)
	}
	t.Chdir(t.TempDir())
	for args, want := range map[string]struct {
		status int
		text   string
	}{
		"":                                 {2, "drill list"},
		"storm":                            {2, "choose one of rehydration-storm"},
		"partition --compare":              {2, "for rehydration-storm only"},
		"region-away --views":              {2, "for rehydration-storm only"},
		"partition --backlog 5":            {2, "and region-away only"},
		"partition --for 0s":               {2, "more than 0"},
		"partition --for 3d":               {2, "at most 1h"},
		"rehydration-storm --backlog 0":    {2, "--backlog is 0"},
		"rehydration-storm --limit 5":      {2, "at least 128KiB"},
		"partition --report absent/a.html": {2, "no directory absent"},
		"partition --dir absent":           {1, "name another with --dir"},
	} {
		if status, _, said := runDrill(t, strings.Fields(args)...); status != want.status || !strings.Contains(said, want.text) {
			t.Errorf("drill %s: status %d, %s", args, status, said)
		}
	}
}
