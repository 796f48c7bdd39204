package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

func TestAConflictIsListedShownAndResolvedOnce(t *testing.T) {
	mesh := meshtest.Start(t, "a", "b")
	a, b := mesh.URL("a"), mesh.URL("b")
	file := func(text string) string {
		name := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return name
	}
	write := func(server string, events ...client.Event) string {
		c, err := client.New([]string{server})
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		p := c.NewPublisher("s", client.PublisherOptions{})
		for _, e := range events {
			e.Source, e.Type = "/test", "edit"
			if err := p.Add(t.Context(), e); err != nil {
				t.Fatal(err)
			}
		}
		receipt, err := p.Close(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return receipt.Cursor
	}
	run := func(server string, args ...string) string {
		t.Helper()
		stdout, _ := invoke(t, 0, append(args, "--server", server)...)
		if strings.Contains(stdout, "\u009b") {
			t.Errorf("%q printed %q", args, stdout)
		}
		return stdout
	}
	run(a, "apply", file("streams: {s: {conflicts: {policy: manual}}}"))
	var many []client.Event
	for i := range listPage + 5 {
		many = append(many, client.Event{Subject: fmt.Sprint("k", i), Data: i})
	}
	cursor := write(a, many...)
	for _, server := range []string{a, b} {
		meshtest.Eventually(t, func() error {
			if status := Run(t.Context(), []string{"get", "s", "k7", "--settled", "--after", cursor, "--server", server}, nil, t.Output(), t.Output()); status != 0 {
				return fmt.Errorf("get exits with %d", status)
			}
			return nil
		})
	}
	for args, lines := range map[string]int{"": listPage + 6, "--json": listPage + 5, "--json --limit 1002": 1002, "--prefix k99": 12, "--prefix z": 0} {
		if got := strings.Count(run(b, append([]string{"get", "s"}, strings.Fields(args)...)...), "\n"); got != lines {
			t.Errorf("get s %s printed %d lines, want %d", args, got, lines)
		}
	}
	invoke(t, 1, "get", "s", "absent", "--server", a)

	const key = "../50% off"
	mesh.Isolate("a")
	inA := write(a, client.Event{ID: "in-a", Subject: key, Data: map[string]string{"name": "n", "city": "Lima\u009b"}})
	inB := write(b, client.Event{ID: "in-b", Subject: key, Data: map[string]string{"name": "n", "city": "Oslo"}})
	shown := run(a, "get", "s", key)
	mustHaveValue(t, shown, "State", "provisional")
	mustContain(t, valueOf(shown, "Value"), "Lima")
	_, stderr := invoke(t, 1, "get", "s", key, "--settled", "--timeout", "10ms", "--server", a)
	mustReportStatus(t, stderr, http.StatusGatewayTimeout)
	mesh.Heal()
	shown = run(a, "get", "s", key, "--settled", "--after", inB)
	mustHaveValue(t, shown, "State", "settled, in conflict")
	mustContain(t, shown, "Lima", "Oslo")
	run(b, "get", "s", key, "--settled", "--after", inA)

	var open client.Conflict
	if err := json.Unmarshal([]byte(run(a, "conflicts", "list", "--json")), &open); err != nil {
		t.Fatal(err)
	}
	mustContain(t, run(b, "conflicts", "list", "--stream", "s"), open.ID, key, "edit in a", "edit in b")
	mustContain(t, run(b, "conflicts", "show", open.ID), "in-a", "in-b", "* data.city", "\n  data.name")
	mustHaveValue(t, run(b, "conflicts", "show", "s", key), "Conflict", open.ID)
	_, stderr = invoke(t, 1, "conflicts", "show", "s", "k7", "--server", b)
	mustContain(t, stderr, `"k7"`, "conflicts list --state resolved")
	_, stderr = invoke(t, 1, "conflicts", "resolve", "s", key, "--choose", "in-a", "--seen", "in-a", "--server", b)
	mustReportStatus(t, stderr, http.StatusConflict, `"in-b"`)
	invoke(t, 2, "conflicts", "resolve", open.ID, "--choose", "in-a", "--seen", "", "--server", b)
	var resolved client.Resolved
	if err := json.Unmarshal([]byte(run(b, "conflicts", "resolve", open.ID, "--seen", "in-a", "--seen", "in-b", "--json", "--data-file", file("\ufeff{\"city\": \"Bern\"}\r\n"))), &resolved); err != nil {
		t.Fatal(err)
	}
	mustContain(t, run(a, "get", "s", key, "--settled", "--after", resolved.Cursor), "Bern")
	_, stderr = invoke(t, 1, "conflicts", "resolve", open.ID, "--choose", "in-a", "--server", a)
	mustReportStatus(t, stderr, http.StatusConflict)
	if left := run(a, "conflicts", "list"); left != "" {
		t.Errorf("still open: %s", left)
	}
	mustContain(t, run(a, "conflicts", "list", "--state", "resolved"), open.ID, "won by resolution")
	v, _ := invokeJSON[verdict](t, 0, "verify", "--server", a+","+b)
	if v.Result != "equal" || v.Regions[0].Derived["sys.conflicts"].Events == 0 {
		t.Errorf("verify gave %+v", v)
	}
}

func TestADecisionNamesASourceAndShowsWhatBecameOfIt(t *testing.T) {
	mesh := meshtest.Start(t, "a", "b")
	clients := map[string]*client.Client{}
	for _, region := range []string{"a", "b"} {
		c, err := client.New([]string{mesh.URL(region)})
		if err == nil {
			defer c.Close()
			_, err = c.ApplyRules(t.Context(), []byte("streams: {s: {conflicts: {policy: manual}}}"), client.ApplyOptions{})
		}
		if err != nil {
			t.Fatal(err)
		}
		clients[region] = c
	}
	write := func(region, id, value string) {
		e, _ := client.Event{ID: id, Source: "/" + region, Type: "edit", Subject: "k", Data: value}.Encode()
		if _, err := clients[region].Publish(t.Context(), "s", []json.RawMessage{e}); err != nil {
			t.Fatal(err)
		}
	}
	awaitOtherThan := func(old string) (id string) {
		meshtest.Eventually(t, func() error {
			page, err := clients["a"].Conflicts(t.Context(), client.ConflictsQuery{})
			if err != nil || len(page.Conflicts) != 1 || page.Conflicts[0].ID == old {
				return fmt.Errorf("want a new conflict, got %+v: %w", page, err)
			}
			id = page.Conflicts[0].ID
			return nil
		})
		return id
	}
	run := func(args ...string) string {
		stdout, _ := invoke(t, 0, append(args, "--server", mesh.URL("a"))...)
		return stdout
	}
	mesh.Isolate("a")
	write("a", "7", "Lima")
	write("b", "7", "Oslo")
	mesh.Heal()
	first := awaitOtherThan("")

	mesh.Isolate("a")
	run("conflicts", "resolve", first, "--choose", "7", "--source", "/b")
	mustContain(t, run("conflicts", "list"), "waits for b")
	write("b", "8", "Bern")
	mesh.Heal()
	second := awaitOtherThan(first)
	shown := run("conflicts", "show", first)
	mustContain(t, valueOf(shown, "Outcome"), second)
	mustHaveValue(t, shown, "Winning data", `"Oslo"`)
	mustHaveValue(t, shown, "Value now", `"Bern"`)
	mustContain(t, run("trace", "s", "7", "--source", "/b"), second)
}
