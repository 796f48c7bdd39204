package cli

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

const billingRules = `
windows:
  bill: {stream: s, types: [t], key: [], calendar: {unit: month, zone: UTC}, aggregates: {cost: sum(data.cost)}}
  most: {stream: s, types: [t], tumbling: 24h, aggregates: {cost: max(data.cost)}}
  live: {stream: s, types: [live], tumbling: 1m, out_of_order: 0s, lateness: 0s, aggregates: {n: count}}`

// A loadFunc publishes a file, and expects an exit status. It returns the summary and standard error.
type loadFunc func(status int, content string, flags ...string) (publishSummary, string)

// billedRegion starts a region whose rules sum data.cost, and returns a function that loads a file there.
func billedRegion(t *testing.T) (server string, load loadFunc) {
	server = meshtest.Start(t, "a").URL("a")
	invoke(t, 0, "apply", "--server", server, fileToPublish(t, billingRules))
	return server, loaderAt(t, server)
}

func loaderAt(t *testing.T, server string) loadFunc {
	return func(status int, content string, flags ...string) (publishSummary, string) {
		t.Helper()
		args := append([]string{"publish", "s", fileToPublish(t, content), "--type", "t", "--wait", "1m", "--server", server}, flags...)
		if status != 0 {
			_, stderr := invoke(t, status, args...)
			return publishSummary{}, stderr
		}
		return invokeJSON[publishSummary](t, 0, args...)
	}
}

// wantBill checks the sum of each month, written as 2024-01=5.
func wantBill(t *testing.T, server, want string) {
	t.Helper()
	c, err := client.New([]string{server})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	page, err := c.Windows(t.Context(), "bill", client.WindowsQuery{})
	var months []string
	for _, r := range page.Results {
		values, _ := json.Marshal(r.Values)
		months = append(months, r.Start.Format("2006-01=")+gjson.GetBytes(values, "cost").Str)
	}
	if got := strings.Join(months, " "); got != want || err != nil {
		t.Errorf("the bill is %s (%v), want %s", got, err, want)
	}
}

func TestPublishMatchesColumnsWithTheRulesOrStops(t *testing.T) {
	server, load := billedRegion(t)
	_, stderr := load(0, "day;Cost;receipt\n2024-02-01;2,5;1.5\n2024-02-02;4;2,5\n", "--time-column", "day")
	mustContain(t, stderr, `"Cost" is published as "cost"`, `"receipt"`)
	wantBill(t, server, "2024-02=6.5")

	_, stderr = load(1, "k,amount\na,1\n")
	mustContain(t, stderr, "windows.bill", `"cost"`, `"amount"`, "nothing was published")
}

func TestPublishNotesATypeThatNoRuleTakesAndAMissingTimeColumn(t *testing.T) {
	_, load := billedRegion(t)
	_, stderr := load(0, "k,amount\na,1\n", "--type", "unruled")
	mustContain(t, stderr, `"unruled"`, "windows.bill")
	_, stderr = load(0, "k,cost\na,1\n")
	mustContain(t, stderr, "--time-column")
	if _, stderr := load(0, `{"specversion":"1.0","id":"1","source":"s","type":"t"}`); strings.Contains(stderr, "--time-column") {
		t.Errorf("CloudEvents get: %s", stderr)
	}
}

func TestPublishTakesADoubtfulFileOnlyIfItIsStoredAlready(t *testing.T) {
	_, load := billedRegion(t)
	const content = "cost,m\n1.200,3.5\n45,1\n"
	load(1, content)
	load(0, content, "--decimal", "point")
	if s, _ := load(0, content); s.Duplicates != 2 {
		t.Errorf("got %+v", s)
	}
	load(1, content+"12.000,1\n")
}

func TestPublishSetsBadRowsAside(t *testing.T) {
	_, load := billedRegion(t)
	content := "day,cost\n2024-01-01,1\n" + strings.Repeat(",2\n", 695) + "2024-01-02,1\n"
	_, stderr := load(1, content, "--time-column", "day")
	mustContain(t, stderr, "line 3", "--bad-rows")
	if s, _ := load(0, content, "--time-column", "day", "--bad-rows", filepath.Join(t.TempDir(), "bad.csv")); s.Accepted != 2 || s.SetAside != 695 {
		t.Errorf("got %+v", s)
	}
}

func TestAnEmptyColumnTakesNothingFromTheOthers(t *testing.T) {
	server, load := billedRegion(t)
	invoke(t, 0, "apply", "--server", server, fileToPublish(t, strings.Replace(billingRules, "sum(data.cost)", "sum(data.cost), overage: sum(data.overage)", 1)))
	s, stderr := load(0, "start,service,cost,overage\n2024-09-01,ec2,1.50,\n2024-09-02,s3,2,\n", "--time-column", "start")
	if s.Outcome.Rejected != 0 {
		t.Errorf("got %+v\n%s", s.Outcome, stderr)
	}
	mustContain(t, stderr, `"overage"`, "line 2")
	wantBill(t, server, "2024-09=3.5")
}

func TestAFileCountsOnceWithAndWithoutItsTimeColumn(t *testing.T) {
	const content = "customer;date;cost\na;04/01/2019;10,50\na;07/02/2019;20,25\na;25/02/2019;30,25\n"
	timed := []string{"--time-column", "date"}
	for _, flags := range [][2][]string{{nil, timed}, {timed, nil}} {
		_, load := billedRegion(t)
		load(0, content, flags[0]...)
		// The second time, sys.rejected has the reports already.
		for range 2 {
			s, stderr := load(0, content, flags[1]...)
			if s.Accepted != 0 || s.Differing != 3 || s.FirstDiffering.SourceRow != 1 || s.Outcome.Rejected != 0 {
				t.Errorf("loaded with %v, it gives %+v", flags, s)
			}
			mustContain(t, stderr, "differing: 3", "row 1")
		}
	}
}

func TestARowCountsInTheMonthInWhichItsTimeIsWritten(t *testing.T) {
	server, load := billedRegion(t)
	load(0, "t,cost\n17/10/2010,1\n", "--time-column", "t", "--zone", "America/Sao_Paulo")
	load(0, "t,cost\n2016-12-31T23:59:60Z,2\n", "--time-column", "t")
	load(0, `{"t":"2016-12-31T20:59:60.5-03:00","cost":4}`, "--time-column", "t")
	load(0, `{"specversion":"1.0","id":"1","source":"s","type":"t","time":"2016-12-31T23:59:60Z","data":{"cost":8}}`)
	load(0, "t,cost\n638724528000000000,16\n", "--time-column", "t", "--time-format", "ticks")
	wantBill(t, server, "2010-10=1 2016-12=14 2025-01=16")
}

func TestADateAloneIsNotBilledInTheMonthBefore(t *testing.T) {
	server, load := billedRegion(t)
	const early = "day,cost\n2024-01-01,1\n"
	load(0, early, "--time-column", "day")
	invoke(t, 0, "apply", "--server", server, fileToPublish(t, strings.Replace(billingRules, "zone: UTC", "zone: America/Sao_Paulo", 1)))
	if s, _ := load(0, early, "--time-column", "day"); s.Duplicates != 1 {
		t.Errorf("a file that is stored gives %+v", s)
	}

	const content = "day,cost\n2024-03-15,2\n2024-03-01,4\n"
	_, stderr := load(1, content, "--time-column", "day")
	mustContain(t, stderr, "line 3", "windows.bill", "--zone America/Sao_Paulo")
	load(0, content, "--time-column", "day", "--zone", "America/Sao_Paulo")
	load(0, "day,cost\n2024-03-02,8\n2024-05-01 00:00,16\n", "--time-column", "day")
	load(0, "day,cost\n2024-07-01,32\n", "--time-column", "day", "--zone", "UTC")
	wantBill(t, server, "2023-12=1 2024-03=14 2024-04=16 2024-06=32")
}

func TestPublishNotesThatACorrectedRowWithoutAnIDCountsAgain(t *testing.T) {
	server, load := billedRegion(t)
	for i, cost := range []string{"2", "2", "2.5"} {
		_, stderr := load(0, "day,cost\n2024-01-02,1\n2024-01-03,"+cost+"\n", "--time-column", "day")
		if strings.Contains(stderr, "--id-column") != (i == 2) {
			t.Errorf("load %d says: %s", i, stderr)
		}
	}
	wantBill(t, server, "2024-01=5.5")
}

func TestPublishNotesThatTheRulesTakeTheTypeFromAnotherStream(t *testing.T) {
	server, _ := billedRegion(t)
	for eventType, noted := range map[string]bool{"t": true, "unruled": false} {
		_, stderr := invoke(t, 0, "publish", "ss", fileToPublish(t, "k,cost\na,1\n"), "--type", eventType, "--server", server)
		if strings.Contains(stderr, "windows.bill") != noted {
			t.Errorf("the type %s gets: %s", eventType, stderr)
		}
	}
}
