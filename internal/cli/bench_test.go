package cli

import (
	"strings"
	"testing"

	"replicator/internal/cli/bench"
)

func runBench(t *testing.T, args string) (report bench.Report) {
	t.Helper()
	report, _ = invokeJSON[bench.Report](t, 0, append(strings.Fields("bench --regions 2 --events 40 --runs 1 --timeout 1m "+args), "--dir", t.TempDir())...)
	return report
}

func TestBenchMeasuresRestartsAndRest(t *testing.T) {
	for args, figures := range map[string][]string{
		"restart":                             {"ready_after_kill_seconds", "ready_after_stop_seconds", "link_bytes_per_event"},
		"catch-up":                            {"ready_after_kill_seconds", "backlog_heap_mb", "link_mib_per_sec", "link_bytes_per_event"},
		"away --regions 3 --suspend-after 1s": {"present_settle_p99_ms", "link_mib_per_sec", "max_heap_mb"},
		"groups":                              {"events_per_sec"},
		"idle --idle-for 100ms":               {"seconds", "cpu_seconds"},
	} {
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			got := runBench(t, "--workload "+args).Replicator.Median
			for _, name := range figures {
				if got[name] <= 0 {
					t.Errorf("%s was not measured: %v", name, got)
				}
			}
		})
	}
}

func TestBenchDelaysTheLinks(t *testing.T) {
	t.Parallel()
	// No machine is so fast that an event settles before its confirmation has come back.
	report := runBench(t, "--workload settling --round-trip 200ms")
	if far := report.Replicator.Median["settle_p50_ms"]; far < 200 || report.Near.Median["settle_p50_ms"] <= 0 {
		t.Errorf("events settled after %v ms, and the runs without a delay gave %v", far, report.Near.Median)
	}
}

func TestBenchComparesWithAndWithoutSuspendAfter(t *testing.T) {
	t.Parallel()
	report := runBench(t, "--regions 3 --suspend-after 30s")
	if report.Never == nil || report.Ratio["events_per_sec"] <= 0 {
		t.Errorf("got %+v", report)
	}
}

func TestBenchRefusesWhatItCannotMeasure(t *testing.T) {
	for args, want := range map[string]string{
		"--round-trip 3s":                        "at most 2s",
		"--round-trip 200ms --tls":               "drop --tls",
		"--workload restart --nodes 3":           "drop --nodes",
		"--workload away --regions 2":            "at least 3 regions",
		"--suspend-after 10ms":                   "at least 1s",
		"--suspend-after 2s --tls":               "drop --tls",
		"--suspend-after 2s --workload catch-up": "drop --suspend-after",
		"--batch 0":                              "at least 1",
	} {
		_, stderr := invoke(t, 2, strings.Fields("bench "+args)...)
		mustContain(t, stderr, want)
	}
}
