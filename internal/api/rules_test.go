package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

const pricedRules = `streams:
  priced:
    schema:
      type: object
      properties: {items: {items: {properties: {price: {minimum: 0}}}}}
`

func changeRules(t *testing.T, url, document string, status int, state string) (change wire.RulesChange) {
	t.Helper()
	a := send(t, "PUT", url, document)
	if err := json.Unmarshal([]byte(a.body), &change); err != nil || a.status != status || change.State != state || strings.Contains(a.body, ":null") {
		t.Fatalf("got %d %s; want %d and %s", a.status, a.body, status, state)
	}
	return change
}

func awaitRulesVersion(t *testing.T, base, want string) {
	t.Helper()
	meshtest.Eventually(t, func() error {
		if got := send(t, "GET", base+"/v1/rules", "").header.Get("Rules-Version"); got != want {
			return fmt.Errorf("%s has version %q", base, got)
		}
		return nil
	})
}

func TestRulesReachEveryRegionAndReadBack(t *testing.T) {
	mesh := meshtest.Start(t, "a", "b")
	a, b := mesh.URL("a")+"/v1/rules", mesh.URL("b")+"/v1/rules"
	if change := changeRules(t, a+"?dry_run=true", pricedRules, 200, wire.RulesDryRun); change.Version != 0 || len(change.Changes) != 1 {
		t.Errorf("dry run: %+v", change)
	}
	if change := changeRules(t, a+"?timeout=1m", "\ufeff"+strings.ReplaceAll(pricedRules, "\n", "\r\n"), 200, wire.RulesApplied); change.Version != 1 {
		t.Errorf("applied: %+v", change)
	}
	awaitRulesVersion(t, mesh.URL("b"), "1")
	for accept, want := range map[string]string{
		"": "json", "*/*": "json", "application/yaml": "yaml", "application/json;q=0.5, text/yaml": "yaml", "application/yaml;q=0": "json",
	} {
		got := send(t, "GET", b, "", "Accept", accept)
		if got.header.Get("Content-Type") != "application/"+want || json.Valid([]byte(got.body)) != (want == "json") {
			t.Errorf("Accept %q gave %v %s", accept, got.header, got.body)
		}
		changeRules(t, b, got.body, 200, wire.RulesUnchanged)
	}

	good := cloudEvent("good", `"data":{"items":[{"price":0}]}`)
	for bad, want := range map[string]string{
		cloudEvent("1", `"data":{"items":[{},{"price":-0.01}]}`):    "data.items[1].price: must be at least 0",
		cloudEvent("2", `"data":{"items":[{"price":1e999999999}]}`): "data.items[0].price: the number",
		cloudEvent("3"): "must be object, but is null",
	} {
		got := send(t, "POST", feedOf(mesh.URL("b"), "priced"), good+"\n"+bad, "Content-Type", ndjson)
		if got.status != http.StatusBadRequest || !strings.Contains(got.body, want) {
			t.Errorf("%s: %d %s; want %q", bad, got.status, got.body, want)
		}
	}
	if got := send(t, "POST", feedOf(mesh.URL("b"), "priced"), good, "Content-Type", ndjson); !strings.Contains(got.body, `"accepted":1`) {
		t.Errorf("the good event, after requests that were refused whole: %s", got.body)
	}
}

func TestRulesWaitForACutOffRegion(t *testing.T) {
	mesh := meshtest.Start(t, "a", "b")
	mesh.Isolate("b")
	change := changeRules(t, mesh.URL("a")+"/v1/rules?timeout=20ms", "retention: 1d", http.StatusAccepted, wire.RulesPending)
	if !slices.Equal(change.WaitingFor, []string{"b"}) || change.Version != 0 || len(change.Warnings) != 2 {
		t.Errorf("pending: %+v", change)
	}
	mesh.Heal()
	awaitRulesVersion(t, mesh.URL("b"), "1")
}

func TestWrongRulesChangeNothing(t *testing.T) {
	base := meshtest.Start(t, "east").URL("east")
	for _, c := range []struct {
		query, body string
		status      int
		want        string
	}{
		{"", "", 400, "is empty"},
		{"", "retention: 1d\nstream: {}", 400, "line 2"},
		{"", "streams: {a: {schema: a.json}}", 400, "replicator apply"},
		{"", "streams: {a: {conflicts: {policy: region-priority, order: [eest]}}}", 400, `the nearest is \"east\"`},
		{"?dry_run", "retention: 1d", 400, "dry_run=true"},
		{"?dry_run=1", "retention: 1d", 400, "dry_run"},
		{"", strings.Repeat("#", 1<<20+1), 413, "1 MiB"},
	} {
		if got := send(t, "PUT", base+"/v1/rules"+c.query, c.body); got.status != c.status || !strings.Contains(got.body, c.want) {
			t.Errorf("%s %.60q: %d %s; want %d %q", c.query, c.body, got.status, got.body, c.status, c.want)
		}
	}
	if got := send(t, "GET", base+"/v1/rules", ""); got.body != `{"retention":"45d","dedup_window":"45d"}` || got.header.Get("Rules-Version") != "0" {
		t.Errorf("in force: %v %s", got.header, got.body)
	}
}
