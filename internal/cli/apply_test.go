package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

func TestApplyLocatesMistakesAndReportsEachOutcome(t *testing.T) {
	mesh, dir := meshtest.Start(t, "east", "west"), t.TempDir()
	save := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	apply := func(status int, args ...string) string {
		t.Helper()
		stdout, stderr := invoke(t, status, append([]string{"apply", "--server", mesh.URL("east"), "--timeout", "1m"}, args...)...)
		return stdout + stderr
	}
	file := save("rules.yaml", "# orders\nstreams:\n  orders:\n    schema: order.json\n")
	mustContain(t, apply(1, file), file+" line 4", filepath.Join(dir, "order.json"))
	save("order.json", "{\n\"type\": \"objet\"}")
	mustContain(t, apply(1, file), "order.json line 2", `"object"`)
	wrong := save("wrong.yaml", "streams:\n  a:\n    conflicts:\n      policy: region-priority\n      order: [wset]\n")
	mustContain(t, apply(1, wrong), wrong+" line 5", `"west"`)

	save("order.json", `{"type": "object"}`)
	mustAnswer := func(state string, version uint64, args ...string) {
		t.Helper()
		change, _ := invokeJSON[client.RulesChange](t, 0, append(args, "--server", mesh.URL("east"))...)
		if change.State != state || change.Version != version {
			t.Errorf("%q gave %+v, want %s at version %d", args, change, state, version)
		}
	}
	mustContain(t, apply(0, file, "--dry-run"), `+ streams.orders.schema: {"type":"object"}`, "version 0")
	mustAnswer(client.RulesDryRun, 0, "apply", file, "--dry-run")
	mustContain(t, apply(0, file), "+ streams.orders.schema", "version 1")
	mustAnswer(client.RulesUnchanged, 1, "apply", file)

	var out bytes.Buffer
	if status := Run(t.Context(), []string{"apply", "-", "--dry-run", "--server", mesh.URL("east")}, strings.NewReader("{}"), &out, &out); status != 0 {
		t.Errorf("standard input: status %d", status)
	}
	mustContain(t, out.String(), "- streams.orders.schema")

	mesh.Isolate("west")
	save("order.json", `{"type": "object", "required": ["total"]}`)
	mustContain(t, apply(1, file, "--timeout", "20ms"), "Warning: streams.orders.schema: data.total", "west")
}

func TestEachOutcomeOfApplyPrintsItsOwnLineWithTheVersion(t *testing.T) {
	seen := map[string]bool{}
	for state, changes := range map[string][]string{client.RulesApplied: {"+ a"}, client.RulesDryRun: {"+ a"}, client.RulesUnchanged: nil} {
		var out strings.Builder
		if err := printRulesChange(&out, client.RulesChange{State: state, Version: 7, Changes: changes}); err != nil {
			t.Fatal(err)
		}
		line := strings.TrimPrefix(out.String(), "+ a\n")
		mustContain(t, line, "version 7")
		if seen[line] {
			t.Errorf("%s prints the line of another outcome: %s", state, line)
		}
		seen[line] = true
	}
}

func TestApplyWarnsOfAMisspeltFieldAndRulesPrintsWhatItTakes(t *testing.T) {
	server := meshtest.Start(t, "a").URL("a")
	run := func(args ...string) string {
		t.Helper()
		stdout, _ := invoke(t, 0, append(args, "--server", server)...)
		return stdout
	}
	run("publish", "usage", fileToPublish(t, `{"cost": 1, "model": "m"} {"cost": 2, "rare": 1}`), "--type", "call")
	out := run("apply", fileToPublish(t, `
streams: {odd: {schema: {const: "a\u009b\u202e\n"}}}
windows:
  right: {stream: usage, tumbling: 1h, key: [data.model], aggregates: {n: count, cost: sum(data.cost), rare: sum(data.rare)}}
  wrong: {stream: usage, tumbling: 1h, aggregates: {cost: sum(data.Cost), most: max(data.Cost)}}
  empty: {stream: other, tumbling: 1h, aggregates: {cost: sum(data.cost)}}`))
	mustContain(t, valueOf(out, "Warning"), "windows.wrong", "data.Cost", "2 events", "usage", "cost, model")
	if n := strings.Count(out, "Warning:"); n != 1 {
		t.Errorf("%d warnings, want 1:\n%s", n, out)
	}
	for _, printed := range []string{run("rules"), run("rules", "--json")} {
		change, _ := invokeJSON[client.RulesChange](t, 0, "apply", fileToPublish(t, printed), "--server", server)
		if change.State != client.RulesUnchanged {
			t.Errorf("applying the printed rules gave %+v", change)
		}
	}
	_, stderr := invoke(t, 0, "tail", "usag", "--follow=false", "--server", server)
	mustContain(t, stderr, " usag ")
}
