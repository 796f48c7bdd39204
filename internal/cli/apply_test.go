package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"replicator/internal/node/localmesh/meshtest"
)

func TestApply(t *testing.T) {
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
	mustContain(t, apply(1, wrong), wrong+" line 5", `the nearest is "west"`)

	save("order.json", `{"type": "object"}`)
	mustContain(t, apply(0, file, "--dry-run"), `+ streams.orders.schema: {"type":"object"}`, "version 0 stays")
	mustContain(t, apply(0, file), "Applied as version 1")
	mustContain(t, apply(0, file), "No changes")
	mustContain(t, apply(0, file, "--json"), `"state":"unchanged"`)

	var out bytes.Buffer
	if status := Run(t.Context(), []string{"apply", "-", "--dry-run", "--server", mesh.URL("east")}, strings.NewReader("{}"), &out, &out); status != 0 {
		t.Errorf("standard input: status %d", status)
	}
	mustContain(t, out.String(), "- streams.orders.schema")

	mesh.Isolate("west")
	save("order.json", `{"type": "object", "required": ["total"]}`)
	mustContain(t, apply(1, file, "--timeout", "20ms"), "Warning: streams.orders.schema: data.total is now required", "waits for west")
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
	mustContain(t, out, "Warning: windows.wrong reads data.Cost, which is in none of the first 2 events of usage; the first has cost, model\n")
	if n := strings.Count(out, " reads "); n != 1 {
		t.Errorf("%d warnings, want 1:\n%s", n, out)
	}
	for _, printed := range []string{run("rules"), run("rules", "--json")} {
		mustContain(t, run("apply", fileToPublish(t, printed)), "No changes")
	}
	_, stderr := invoke(t, 0, "tail", "usag", "--follow=false", "--server", server)
	mustContain(t, stderr, "Nothing in usag so far.")
}
