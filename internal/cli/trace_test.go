package cli

import (
	"net/http"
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
	receipt, _ := invokeJSON[client.Receipt](t, 0, "publish", "s", "--server", m.URL("a"),
		fileToPublish(t, `{"specversion":"1.0","id":"1","source":"shop","type":"t","subject":"k\u202e","time":"2025-01-01T10:30:00Z"}`))
	table := run(0, "trace", "s", "1", "--after", receipt.Cursor)
	mustHaveValue(t, table, "Held by", "a, b")
	mustHaveValue(t, table, "Settled", "yes")
	mustContain(t, table, "counts", "usage", "2025-01-01T10:00:00Z", `counted  {"n":"1"}`)
	if strings.Contains(table, "\u202e") {
		t.Errorf("the subject drives the terminal: %q", table)
	}
	mustContain(t, run(0, "trace", "s", "1", "--source", "shop", "--json"), `"outcome":"counted"`)
	mustReportStatus(t, run(1, "trace", "s", "2"), http.StatusNotFound, `"2"`, " in s")
	run(2, "trace", "s")

	m.Partition("a", "b")
	run(0, "publish", "s", fileToPublish(t, `{"specversion":"1.0","id":"2","source":"shop","type":"t"}`))
	table = run(0, "trace", "s", "2")
	mustHaveValue(t, table, "Held by", "a; not confirmed by b")
	mustHaveValue(t, table, "Settled", "no, a waits for b")
	mustContain(t, table, "pending")
}
