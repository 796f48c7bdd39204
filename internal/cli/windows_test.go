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
	"replicator/internal/test/testenv"
)

// regionCommands runs commands against one region.
type regionCommands struct {
	*testing.T
	server string
}

func (s regionCommands) run(args ...string) (stdout, stderr string) {
	s.Helper()
	return invoke(s.T, 0, append(args, "--server", s.server)...)
}

func (s regionCommands) file(text string) string {
	name := filepath.Join(s.TempDir(), "file")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		s.Fatal(err)
	}
	return name
}

// publish loads a table into the stream s, and returns the cursor.
func (s regionCommands) publish(file, subject, time string) string {
	stdout, _ := s.run("publish", "s", file, "--type", "t", "--subject-column", subject, "--time-column", time, "--json")
	var receipt client.Receipt
	if err := json.Unmarshal([]byte(stdout), &receipt); err != nil || receipt.Cursor == "" {
		s.Fatalf("publish printed %s (%v)", stdout, err)
	}
	return receipt.Cursor
}

func TestWindowResultsAreListedFilteredAndExplained(t *testing.T) {
	mesh := meshtest.Start(t, "a", "b")
	s := regionCommands{t, mesh.URL("a")}
	s.run("apply", s.file(`windows:
  w: {stream: s, tumbling: 1h, idle_after: 1h, aggregates: {total: sum(data.v), n: count, top: max(data.none)}}
  pairs: {stream: s, key: [subject, data.v], tumbling: 1h, aggregates: {n: count}}`))
	rows := "k,at,v\n=1+1,2024-05-01T10:30:00Z,-0.1\n=1+1,2024-05-01T10:40:00Z,-0.2\n"
	for i := range listPage {
		rows += fmt.Sprintf("k%d,2024-05-02T10:30:00Z,1\n", i)
	}
	cursor := s.publish(s.file(rows), "k", "at")

	if got, _ := s.run("windows", "w", "--csv", "--to", "2024-05-02", "--after", cursor); got != "key,start,end,total,n,top\n'=1+1,2024-05-01T10:00:00Z,2024-05-01T11:00:00Z,-0.3,2,\n" {
		t.Errorf("the CSV is\n%s", got)
	}
	for args, lines := range map[string]int{"": listPage + 2, "--csv": listPage + 2, "--json": listPage + 1, "--json --from 2024-05-02": listPage, "--key k7": 2, "--key z": 0, "--key z --csv": 1} {
		if got, _ := s.run(append([]string{"windows", "w"}, strings.Fields(args)...)...); strings.Count(got, "\n") != lines {
			t.Errorf("windows w %s printed %d lines, want %d", args, strings.Count(got, "\n"), lines)
		}
	}
	got, _ := s.run("windows", "pairs", "--key", "k7", "--after", cursor)
	mustContain(t, got, `["k7","1"]`)
	s.run("explain", "pairs", `["k7","1"]`, "2024-05-02T10:00:00Z")
	s.run("explain", "pairs", "k7", "1", "2024-05-02T10:00:00Z")
	got, _ = s.run("explain", "w", "=1+1", "2024-05-01T10:00:00Z")
	mustContain(t, got, `"-0.1"`, `"-0.2"`)
	mustHaveValue(t, got, "Origins", "2 from a")
	mustContain(t, valueOf(got, "Result"), `"total":"-0.3"`)
	mustHaveValue(t, got, "Added up", valueOf(got, "Result"))
	mustContain(t, valueOf(got, "Check"), "events add up")
	for limit, want := range map[string]int{"0": 2, "1": 1} {
		var e client.Explanation
		got, _ = s.run("explain", "w", "=1+1", "2024-05-01T10:00:00Z", "--json", "--limit", limit)
		if err := json.Unmarshal([]byte(got), &e); err != nil || len(e.Events) != want || !e.Matches || e.Found != 2 {
			t.Errorf("with --limit %s, explain printed %s (%v)", limit, got, err)
		}
	}
	got, _ = s.run("status")
	mustContain(t, strings.Join(strings.Fields(got), " "), "windows.w (all) not set yet held by b", "windows.w a 2024-05-02T10:29:00Z", "windows.w b not set yet holds it back")

	mesh.Isolate("b")
	s.publish(s.file("k,at,v\nk7,2024-05-02T10:31:00Z,0.5\n"), "k", "at")
	meshtest.Eventually(t, func() error {
		if got, notes := s.run("windows", "w", "--key", "k7"); !strings.Contains(got, "1.5") || !strings.Contains(got, "open, provisional") || !strings.Contains(notes, "Waiting for b") {
			return fmt.Errorf("in an outage, windows printed\n%s%s", got, notes)
		}
		return nil
	})
	invoke(t, 1, "windows", "absent", "--server", s.server)
	for _, line := range []string{"windows w --csv --json", "windows w --from soon", "windows w --key [1]", "windows w --from 2024-05-02 --to 2024-05-01", "explain w k", "explain w k soon"} {
		invoke(t, 2, append(strings.Fields(line), "--server", s.server)...)
	}
}

func TestCSVOfRealBillsIsAsExpected(t *testing.T) {
	want, err := os.ReadFile(testenv.Shared(t, "data/focus/expected-daily-sao-paulo.csv"))
	if err != nil {
		t.Fatal(err)
	}
	s := regionCommands{t, meshtest.Start(t, "a").URL("a")}
	s.run("apply", s.file("windows: {w: {stream: s, calendar: {unit: day, zone: America/Sao_Paulo}, aggregates: {count: count, sum_billed_cost: sum(data.BilledCost)}}}"))
	cursor := s.publish(testenv.Shared(t, "data/focus/focus_sample.csv"), "ProviderName", "ChargePeriodStart")
	if got, _ := s.run("windows", "w", "--csv", "--after", cursor); got != string(want) {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestExplainFailsOnlyOnAnUnexplainedDifference(t *testing.T) {
	for fields, status := range map[string]int{`"matches":true`: 0, `"trimmed":true`: 0, `"matches":false`: 1} {
		server := mockServer(t, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"result":{"key":["k"],"state":"closed","values":{"n":"2"}},"sum":{"n":"1"},"events":[],%s}`, fields)
		})
		invoke(t, status, "explain", "w", "k", "2024-05-01", "--server", server)
		invoke(t, status, "explain", "w", "k", "2024-05-01", "--server", server, "--json")
	}
}

func TestCellsAreInert(t *testing.T) {
	for cell, want := range map[string]string{
		"-12.5": "-12.5", "a-b": "a-b", "2024-05-01T10:00:00Z": "2024-05-01T10:00:00Z", "two\nlines": "two\nlines",
		"-1+A1": "'-1+A1", "+1": "'+1", "@SUM(A1)": "'@SUM(A1)", " =A1": "' =A1", "\tx": "'\tx",
		"a;=A1": "a;'=A1", "-1\n=A1": "'-1\n'=A1", "\r=A1": `\r=A1`, "\x1b[2J": `\x1b[2J`,
	} {
		if got := inertCell(cell); got != want {
			t.Errorf("%q becomes %q, want %q", cell, got, want)
		}
	}
}

func TestALocalMonthIsFoundByItsDate(t *testing.T) {
	s := regionCommands{t, meshtest.Start(t, "a").URL("a")}
	s.run("apply", s.file(`windows:
  east: {stream: s, calendar: {unit: month, zone: Europe/Berlin}, aggregates: {v: sum(data.v)}}
  west: {stream: s, calendar: {unit: month, zone: America/Sao_Paulo}, aggregates: {v: sum(data.v)}}`))
	cursor := s.publish(s.file("k,at,v\nk,2024-10-15,1\nk,2024-11-15,2\n"), "k", "at")
	for _, rule := range []string{"east", "west"} {
		e, _ := invokeJSON[client.Explanation](t, 0, "explain", rule, "k", "2024-10-01", "--after", cursor, "--server", s.server)
		if v, _ := e.Result.Values.Get("v"); v != "1" {
			t.Errorf("October in the %s is %+v", rule, e.Result)
		}
		invoke(t, 1, "explain", rule, "k", "2024-10-02", "--server", s.server)
	}

	const from, to = "2024-10-01T00:00:00+02:00", "2024-11-01T00:00:00+01:00"
	_, notes := s.run("windows", "east", "--from", "2024-10-01", "--to", "2024-11-01")
	mustContain(t, notes, "--from "+from, "--to "+to)
	for _, line := range []string{"east --from " + from + " --to " + to, "east --from 2024-09-20 --to 2024-10-20", "west --from 2024-10-01 --to 2024-11-01"} {
		got, notes := s.run(append([]string{"windows", "--csv"}, strings.Fields(line)...)...)
		if strings.Count(got, "\n") != 2 || !strings.HasSuffix(got, ",1\n") || strings.Contains(notes, "--") {
			t.Errorf("windows %s printed\n%s%s", line, got, notes)
		}
	}
}
