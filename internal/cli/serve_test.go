//go:build unix

package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"replicator/internal/cli/bench"
)

// TestMain lets the test binary stand in for the program, for tests that need real processes.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		os.Exit(Main())
	}
	os.Exit(m.Run())
}

func TestServeReloadsAndStopsOnSignals(t *testing.T) {
	path := filepath.Join(t.TempDir(), "region.yaml")
	write := func(extra string) {
		if err := os.WriteFile(path, []byte("region: a\ndata_dir: data\nlisten: {http: '127.0.0.1:0'}\n"+extra), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, os.Args[0], "serve", "--config", path, "--log-format", "json")
	stderr, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	log := bufio.NewScanner(stderr)
	awaitLog := func(text string) string {
		t.Helper()
		for log.Scan() {
			if strings.Contains(log.Text(), text) {
				return log.Text()
			}
		}
		t.Fatalf("the log ended without %q", text)
		return ""
	}
	signal := func(s os.Signal) {
		if err := cmd.Process.Signal(s); err != nil {
			t.Fatal(err)
		}
	}
	var serving struct{ URL string }
	if err := json.Unmarshal([]byte(awaitLog(`"url"`)), &serving); err != nil {
		t.Fatal(err)
	}

	_, second := invoke(t, 1, "serve", "--config", path)
	mustContain(t, second, "in use")

	write("linsk: {}")
	signal(syscall.SIGHUP)
	mustContain(t, awaitLog("reload refused"), "line 4")
	write("links: {max_events_per_second: 77}\nmax_skew: 5s")
	signal(syscall.SIGHUP)
	mustContain(t, awaitLog("limits reloaded"), ":77")
	awaitLog("take a restart")
	invoke(t, 0, "status", "--server", serving.URL)

	signal(syscall.SIGTERM)
	awaitLog("stopping")
	if err := cmd.Wait(); err != nil {
		t.Errorf("after SIGTERM: %v", err)
	}
}

func TestServeRefusesAMissingFileOrAnOpenDebugPort(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent.yaml")
	invoke(t, 2, "serve")
	_, stderr := invoke(t, 2, "serve", "--config", absent, "--debug-listen", ":0")
	mustContain(t, stderr, "--debug-listen", `":0"`, "loopback")
	_, stderr = invoke(t, 1, "serve", "--config", absent)
	mustContain(t, stderr, absent)
}

func TestBenchRunsRealProcessesAndCleansUp(t *testing.T) {
	for mode, figure := range map[string]string{
		"throughput": "events_per_sec", "latency": "remote_p99_ms",
		"windows": "quantity", "windows-open": "open_windows",
	} {
		dir, profiles := t.TempDir(), t.TempDir()
		report, _ := invokeJSON[bench.Report](t, 0, "bench", "--workload", mode, "--events", "100", "--batch", "7", "--runs", "1", "--timeout", "1m", "--dir", dir, "--profile", profiles)
		for _, name := range []string{figure, "cpu_seconds", "max_heap_mb", "disk_bytes_per_event", "link_bytes_per_event"} {
			if report.Replicator.Median[name] <= 0 {
				t.Errorf("%s was not measured: %v", name, report.Replicator.Median)
			}
		}
		left, _ := os.ReadDir(dir)
		saved, _ := os.ReadDir(profiles)
		if len(left) != 0 || len(saved) != 6 {
			t.Errorf("%s left %v, and saved %v", mode, left, saved)
		}
	}
}
