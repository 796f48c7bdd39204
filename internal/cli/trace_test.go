package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

func TestTracePrintsAnEventsWay(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "a", "b")
	run := func(status int, args ...string) string {
		stdout, stderr := invoke(t, status, append(args, "--server", m.URL("a"))...)
		return stdout + stderr
	}
	run(0, "apply", fileToPublish(t, "windows: {usage: {stream: s, tumbling: 1h, aggregates: {n: count}}}"))
	var receipt client.Receipt
	stdout, _ := invoke(t, 0, "publish", "s", "--json", "--server", m.URL("a"),
		fileToPublish(t, `{"specversion":"1.0","id":"1","source":"shop","type":"t","subject":"k\u202e","time":"2025-01-01T10:30:00Z"}`))
	if err := json.Unmarshal([]byte(stdout), &receipt); err != nil {
		t.Fatal(err)
	}
	table := run(0, "trace", "s", "1", "--after", receipt.Cursor)
	mustContain(t, table, "Held by:  a, b", "Settled:  yes", "counts", "usage", "2025-01-01T10:00:00Z", `counted  {"n":"1"}`)
	if strings.Contains(table, "\u202e") {
		t.Errorf("the subject drives the terminal: %q", table)
	}
	mustContain(t, run(0, "trace", "s", "1", "--source", "shop", "--json"), `"outcome":"counted"`)
	mustContain(t, run(1, "trace", "s", "2"), `a has no event "2" in s`)
	run(2, "trace", "s")

	m.Partition("a", "b")
	run(0, "publish", "s", fileToPublish(t, `{"specversion":"1.0","id":"2","source":"shop","type":"t"}`))
	mustContain(t, run(0, "trace", "s", "2"), "a; not confirmed by b", "no, a waits for b", "pending")
}
