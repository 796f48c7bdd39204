package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestWrongUsageExitsWithTwo(t *testing.T) {
	for line, want := range map[string]string{
		"stauts":                  "status",
		"status extra":            "extra",
		"status --nope":           "--nope",
		"status --server ftp://x": `"ftp://x"`,
		"tail":                    "replicator tail STREAM",
		"token add":               "new, list, revoke",
		"check region.yaml":       "--config region.yaml --config-only",
		"tail s --order newest":   "live or settled",
		"verify --timeout 5":      `"5" for "--timeout"`,
		"bench --workload fast":   "throughput, latency",
		"bench --batch 0":         "--batch",
	} {
		_, stderr := invoke(t, 2, strings.Fields(line)...)
		mustContain(t, stderr, want, "--help")
	}
}

func TestASurplusArgumentIsNamedWithTheUsage(t *testing.T) {
	for line, wanted := range map[string][]string{
		"tail a b":     {`"b"`, "replicator tail STREAM"},
		"serve a.yaml": {`"a.yaml"`, "replicator serve --config FILE"},
	} {
		_, stderr := invoke(t, 2, strings.Fields(line)...)
		mustContain(t, stderr, append(wanted, "--help")...)
	}
}

func TestTheEnvironmentNamesServerAndToken(t *testing.T) {
	failing := mockServer(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	t.Setenv("REPLICATOR_TOKEN", "secret")
	t.Setenv("REPLICATOR_SERVER", failing+", "+mockServer(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"region": %q}`, r.Header.Get("Authorization"))
	}))
	stdout, _ := invoke(t, 0, "status")
	mustHaveValue(t, stdout, "Region", "Bearer secret")
	stdout, _ = invoke(t, 0, "status", "--token", "other")
	mustHaveValue(t, stdout, "Region", "Bearer other")
	invoke(t, 1, "status", "--server", failing)
	if help, _ := invoke(t, 0, "status", "--help"); strings.Contains(help, "secret") {
		t.Errorf("the help shows the token:\n%s", help)
	}
}

func TestTextCannotDriveTheTerminal(t *testing.T) {
	const nasty = "\x1b[2J\u009b\u202e\r\x7f"
	quoted, _ := json.Marshal(nasty)
	server := mockServer(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "refused") {
			w.Header().Set("Content-Type", "application/problem+json")
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprintf(w, `{"region": "a", "detail": %s, "alarms": [{"detail": %[1]s}], "events": [{"subject": %[1]s, "data": [%[1]s]}], "cursor": %[1]s}`, quoted)
	})
	for line, status := range map[string]int{"status": 0, "status --json": 0, "tail s --limit 1": 0, "tail s --limit 1 --json": 0, "tail refused": 1} {
		stdout, stderr := invoke(t, status, append(strings.Fields(line), "--server", server)...)
		if all := stdout + stderr; strings.ContainsAny(all, "\x1b\u009b\u202e\r\x7f") || !strings.Contains(all, "[2J") {
			t.Errorf("%s printed %q", line, all)
		}
		var event struct{ Subject string }
		if line == "tail s --limit 1 --json" && (json.Unmarshal([]byte(stdout), &event) != nil || event.Subject != nasty) {
			t.Errorf("escaping changed the value: %s", stdout)
		}
	}
}

func TestTheHelpBeginsWithHowToStart(t *testing.T) {
	help, _ := invoke(t, 0, "--help")
	mustContain(t, help, "Start:\n  demo ")
	version, _ := invoke(t, 0, "--version")
	mustContain(t, version, programVersion())
}
