package cli

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/api/access"
	"replicator/internal/base/reason"
	"replicator/internal/node"
	"replicator/internal/node/localmesh/meshtest"
)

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

func TestPublishCountsWhatWillBeLeftOutWhileNothingSettles(t *testing.T) {
	mesh := meshtest.Start(t, "a", "b")
	server := mesh.URL("a")
	load := loaderAt(t, server)
	invoke(t, 0, "apply", "--server", server, fileToPublish(t, strings.Replace(billingRules, "lateness: 0s", "lateness: 0s, idle_after: 1h", 1)))
	live := []string{"--type", "live", "--time-column", "t"}
	load(0, "t,n\n2024-01-02,1\n", live...)
	loaderAt(t, mesh.URL("b"))(0, "t,n\n2024-01-02,2\n", live...)
	load(0, "t,n\n2024-01-02,3\n", live...)
	if err := mesh.Stop("b"); err != nil {
		t.Fatal(err)
	}

	load(0, "k,cost\nanother load,never\n", "--wait", "0s")
	// The first bad row lies on another page of the forecast than the last.
	s, stderr := load(0, "k,cost\na,1\nb,soon\n"+strings.Repeat("c,1\n", forecastPage)+"d,later\n", "--wait", "1ms")
	if o := s.Outcome; o.Settled || o.Partial || o.Rejected != 2 || o.Late != 0 || o.FirstRejected.Code != string(reason.NotNumber) {
		t.Errorf("got %+v\n%s", o, stderr)
	}
	mustContain(t, stderr, "rejected: 2", "row 2", "soon", "has not settled")

	s, stderr = load(0, "t,n\n2024-01-03,1\n2023-01-01,1\n", append(live, "--wait", "1ms")...)
	if o := s.Outcome; o.Settled || o.Rejected != 0 || o.Late != 1 || o.FirstLate.SourceRow != 2 || o.FirstLate.Code != "window-sealed" {
		t.Errorf("got %+v\n%s", o, stderr)
	}
}

func TestPublishTellsATokenThatMayOnlyWriteItsStream(t *testing.T) {
	tokens := fileToPublish(t, string(access.Format(
		access.Entry{Name: "admin", SHA256: sha256.Sum256([]byte("admin")), Role: access.Admin},
		access.Entry{Name: "loader", SHA256: sha256.Sum256([]byte("loader")), Role: access.Write, Streams: []string{"s"}},
	)))
	server := meshtest.StartTuned(t, func(o *node.Options) { o.Config.Tokens = tokens }, "a").URL("a")
	// The token does not see the join, which reads another stream too.
	const join = "joins: {j: {left: {stream: s, key: [data.cost]}, right: {stream: other, key: [subject]}, within: 1h}}"
	for i, rules := range []string{billingRules, join} {
		invoke(t, 0, "apply", "--server", server, "--token", "admin", fileToPublish(t, rules))
		meshtest.Eventually(t, func() error {
			status, _ := invokeJSON[client.Status](t, 0, "status", "--server", server, "--token", "admin")
			if len(status.Computing) > 0 {
				return fmt.Errorf("%v", status.Computing)
			}
			return nil
		})
		s, stderr := loaderAt(t, server)(0, fmt.Sprintf(`{"cost":%d} {"cost":[%[1]d]}`, i), "--token", "loader")
		if o := s.Outcome; o == nil || o.Rejected != 1 || o.FirstRejected.SourceRow != 2 {
			t.Errorf("under %s: %+v\n%s", rules, o, stderr)
		}
	}
}

func TestPublishSaysThatAMonthLoadedAgainPastTheDedupWindowIsLate(t *testing.T) {
	mesh := meshtest.Start(t, "a", "b")
	server := mesh.URL("a")
	load := loaderAt(t, server)
	invoke(t, 0, "apply", "--server", server, fileToPublish(t, `
dedup_window: 1s
windows: {bill: {stream: s, calendar: {unit: month, zone: UTC}, idle_after: 1s, aggregates: {cost: sum(data.cost)}}}`))
	const content = "day,cost\n2024-01-05,1\n2024-01-06,2\n"
	load(0, content, "--time-column", "day")
	loaded := time.Now()
	// Once every member is idle, the watermark follows log time.
	meshtest.Eventually(t, func() error {
		status, _ := invokeJSON[client.Status](t, 0, "status", "--server", server)
		if w := status.Watermarks[0].Watermark; w == nil || w.Add(time.Minute).Before(loaded.Add(time.Second)) {
			return fmt.Errorf("the watermark is %v", w)
		}
		return nil
	})
	wantExpired := func(settled bool, flags ...string) {
		t.Helper()
		s, stderr := load(0, content, append(flags, "--time-column", "day")...)
		if o := s.Outcome; o.Settled != settled || o.Late != 2 || o.FirstLate.Code != "window-expired" {
			t.Fatalf("got %+v, %+v\n%s", s, o, stderr)
		}
		mustContain(t, stderr, "late: 2", "dedup_window")
		wantBill(t, server, "2024-01=3")
	}
	wantExpired(true)
	if err := mesh.Stop("b"); err != nil {
		t.Fatal(err)
	}
	wantExpired(false, "--source", "again", "--wait", "1ms")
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
			switch {
			case r.Method == http.MethodPost:
				in.serve(w, r)
			case strings.HasSuffix(r.URL.Path, "/recent"):
				recent(w, r)
			default:
				w.WriteHeader(http.StatusNotFound)
			}
		})
		_, stderr := invoke(t, 0, "publish", "s", fileToPublish(t, "k,n\na,1\n"), "--type", "t", "--server", server)
		mustContain(t, stderr, want, "not compared with the rules")
	}
	if n := asked.Load(); n > 60 {
		t.Errorf("endless reports took %d requests", n)
	}
}
