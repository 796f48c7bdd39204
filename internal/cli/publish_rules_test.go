package cli

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"replicator/internal/node/localmesh/meshtest"
)

// billedRegion starts a region whose rules sum data.cost, and returns a function that loads a file there.
func billedRegion(t *testing.T) (server string, load func(status int, content string, flags ...string) (publishSummary, string)) {
	server = meshtest.Start(t, "a").URL("a")
	invoke(t, 0, "apply", "--server", server, fileToPublish(t, `
windows:
  bill: {stream: s, types: [t], calendar: {unit: month, zone: UTC}, aggregates: {cost: sum(data.cost)}}
  most: {stream: s, types: [t], tumbling: 24h, aggregates: {cost: max(data.cost)}}
  live: {stream: s, types: [live], tumbling: 1m, out_of_order: 0s, lateness: 0s, aggregates: {n: count}}`))
	return server, func(status int, content string, flags ...string) (publishSummary, string) {
		t.Helper()
		args := append([]string{"publish", "s", fileToPublish(t, content), "--type", "t", "--wait", "1m", "--server", server}, flags...)
		if status != 0 {
			_, stderr := invoke(t, status, args...)
			return publishSummary{}, stderr
		}
		return invokeJSON[publishSummary](t, 0, args...)
	}
}

func TestPublishMatchesColumnsWithTheRulesOrStops(t *testing.T) {
	server, load := billedRegion(t)
	_, stderr := load(0, "day;Cost;receipt\n2024-02-01;2,5;1.5\n2024-02-02;4;2,5\n", "--time-column", "day")
	mustContain(t, stderr, `"Cost" is published as "cost"`, `"receipt"`)
	stdout, _ := invoke(t, 0, "windows", "bill", "--json", "--server", server)
	mustContain(t, stdout, "6.5")

	_, stderr = load(1, "k,amount\na,1\n")
	mustContain(t, stderr, "windows.bill", `"cost"`, `"amount"`, "nothing was published")
	load(0, "k,amount\na,1\n", "--type", "unruled")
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

func TestPublishCountsItsOwnRowsThatWereRejectedOrLate(t *testing.T) {
	_, load := billedRegion(t)
	for _, bad := range []int{40, 3, 0} {
		s, stderr := load(0, "k,cost\na,1\n"+strings.Repeat(fmt.Sprint(bad, ",soon\n"), bad)+fmt.Sprint(bad, ",1\n"))
		if o := s.Outcome; o == nil || !o.Settled || o.Rejected != bad || o.Late != 0 || o.Partial {
			t.Errorf("with %d bad rows: %+v\n%s", bad, o, stderr)
		}
		if bad > 0 {
			mustContain(t, stderr, "the first is row 2", "soon")
		}
	}
	load(0, "t,n\n2024-01-02,1\n", "--type", "live", "--time-column", "t")
	if s, stderr := load(0, "t,n\n2023-01-01,1\n2023-01-02,1\n", "--type", "live", "--time-column", "t"); s.Outcome.Late != 2 {
		t.Errorf("got %+v\n%s", s.Outcome, stderr)
	}
}

func TestPublishSaysWhatItCannotTell(t *testing.T) {
	const others = `{"id":"r","data":{"stream":"s","rule":"w","event":{"id":"other","source":"s"}}}`
	var asked atomic.Int64
	for want, recent := range map[string]http.HandlerFunc{
		"403": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) },
		"has not settled": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("after") {
				w.WriteHeader(http.StatusGatewayTimeout)
			}
			fmt.Fprint(w, `{"events":[]}`)
		},
		"is not known": func(w http.ResponseWriter, r *http.Request) {
			asked.Add(1)
			if r.URL.Query().Get("limit") == "1" {
				fmt.Fprint(w, `{"events":[]}`)
				return
			}
			fmt.Fprint(w, `{"events":[`+others+`],"next":"more"}`)
		},
	} {
		in := &intake{ids: map[string]bool{}, limit: 1e6}
		server := mockServer(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				in.serve(w, r)
			} else {
				recent(w, r)
			}
		})
		_, stderr := invoke(t, 0, "publish", "s", fileToPublish(t, "k,n\na,1\n"), "--type", "t", "--server", server)
		mustContain(t, stderr, want, "not compared with the rules")
	}
	if n := asked.Load(); n > 60 {
		t.Errorf("endless reports took %d requests", n)
	}
}
