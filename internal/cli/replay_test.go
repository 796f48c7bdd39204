package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

func TestReplayListsWhatOtherRulesWouldChange(t *testing.T) {
	mesh, dir := meshtest.Start(t, "east"), t.TempDir()
	save := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	run := func(status int, args ...string) string {
		t.Helper()
		stdout, stderr := invoke(t, status, append(args, "--server", mesh.URL("east"))...)
		return stdout + stderr
	}
	const window = "windows: {w: {stream: s, tumbling: 1h, aggregates: {n: count}}}\n"
	present := save("present.yaml", window)
	run(0, "apply", present, "--timeout", "1m")
	run(0, "publish", "s", save("events.ndjson", `{"specversion":"1.0","id":"1","source":"t","type":"l","subject":"\u202eacme","time":"2020-01-01T00:00:00Z","data":{"n":5}}
{"specversion":"1.0","id":"2","source":"t","type":"r","subject":"\u202eacme","time":"2020-01-01T01:00:00Z","data":{"n":7}}
`))
	// A change of the rules settles after the events.
	run(0, "apply", save("settled.yaml", window+"retention: 30d\n"), "--timeout", "1m")
	mustContain(t, run(0, "replay", "--rules", present), "retention", "version 2")
	same, _ := invokeJSON[client.Replay](t, 0, "replay", "--rules", present, "--server", mesh.URL("east"))
	if len(same.Rules) != 0 || len(same.Changes) == 0 || same.Version != 2 {
		t.Errorf("a change of retention alone gave %+v", same)
	}

	proposed := save("proposed.yaml", strings.Replace(window, "count", "sum(data.n)", 1)+
		"joins: {j: {left: {stream: s, types: [l], key: [subject]}, right: {stream: s, types: [r], key: [subject]}, within: 1h}}")
	mustContain(t, run(0, "replay", "--rules", proposed, "--limit", "1"),
		"windows.w (changed): 0 added, 0 removed, 2 changed", `\u202eacme`, `{"n":"1"}`, `{"n":"5"}`, "and 1 more", "joins.j (added): 1 added", "left 1, right 2")
	mustContain(t, run(0, "replay", "--rules", proposed, "--json"), `"present":{"n":"1"},"proposed":{"n":"7"}`)
	wrong := save("wrong.yaml", "retention: 1d\nwindos: {}\n")
	mustContain(t, run(1, "replay", "--rules", wrong), wrong+" line 2")
}
