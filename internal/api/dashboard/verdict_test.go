package dashboard_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"replicator/internal/api/dashboard"
	"replicator/internal/base/alarm"
	"replicator/internal/base/wire"
)

// serveStatus stands in for a node in a state that would take long to bring about.
func serveStatus(t *testing.T, status *atomic.Pointer[wire.Status]) string {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, r *http.Request) { dashboard.ServePage(w, r, false) })
	mux.HandleFunc("/assets/{file...}", func(w http.ResponseWriter, r *http.Request) { dashboard.ServeAsset(w, r, r.PathValue("file")) })
	mux.HandleFunc("/v1/caller", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(wire.Caller{Role: "admin"})
	})
	mux.HandleFunc("/v1/status", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(status.Load()) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func statusOfSixteen(change func(*wire.Status)) *wire.Status {
	s := &wire.Status{Region: "here", Members: []string{"here"}, WaitingFor: []string{}, Alarms: []wire.Alarm{}, Computing: []wire.Computation{}}
	for i := range 15 {
		name := fmt.Sprintf("region-%02d", i)
		s.Members = append(s.Members, name)
		s.Peers = append(s.Peers, wire.Peer{Region: name, State: wire.PeerUp, Digest: wire.DigestAgrees, EventsPerSecond: float64(100 * i)})
	}
	change(s)
	return s
}

func TestTheHeadlineNamesTheWorst(t *testing.T) {
	t.Parallel()
	var status atomic.Pointer[wire.Status]
	status.Store(statusOfSixteen(func(*wire.Status) {}))
	b := open(t, serveStatus(t, &status), "")
	b.see(".verdict", "All 15 links are up")

	slow := wire.Queue{Kind: wire.QueueConsumer, Stream: "clicks", Name: "lake", TimeInQueueSeconds: 7200}
	stale := wire.Queue{Kind: wire.QueueConsumer, Stream: "orders", Name: "billing", TimeInQueueSeconds: 185, TargetSeconds: 60, BreachRatio: new(185.0 / 60), Why: "it is slow", SecondsLeft: new(90.0)}
	raise := func(s *wire.Status, code alarm.Code) {
		s.Alarms = append(s.Alarms, wire.Alarm{Code: string(code), Since: time.Now(), Detail: "<b>detail</b>"})
	}
	for want, change := range map[string]func(*wire.Status){
		"Consumer lake of clicks is behind": func(s *wire.Status) { s.Behind = []wire.Queue{slow} },
		"orders is stale":                   func(s *wire.Status) { s.Behind = []wire.Queue{slow, stale} },
		"here cannot hear region-03":        func(s *wire.Status) { s.Behind, s.Peers[3].State = []wire.Queue{stale}, wire.PeerDown },
		"Results differ from region-01":     func(s *wire.Status) { s.Peers[1].Digest, s.Peers[3].State = wire.DigestDiffers, wire.PeerDown },
		"The disk has stalled":              func(s *wire.Status) { raise(s, alarm.DiskStalled); s.Peers[3].State = wire.PeerDown },
		"A clock is off":                    func(s *wire.Status) { raise(s, alarm.ClockSkew) },
		"here is on standby":                func(s *wire.Status) { s.Standby = &wire.Standby{Detail: "waiting"} },
		"This node cannot measure the links": func(s *wire.Status) {
			s.Node, s.Leader, s.Peers = "n1", "n2", []wire.Peer{}
		},
	} {
		if got := eval[string](b, `import("./assets/pages/verdict.js").then((m) => m.verdictOf(%s).title)`, statusOfSixteen(change)); got != want {
			t.Errorf("got the headline %q, want %q", got, want)
		}
	}
	limited := statusOfSixteen(func(s *wire.Status) { s.Limited, s.Peers[3].State = true, wire.PeerCatchingUp })
	if got := eval[string](b, `import("./assets/pages/verdict.js").then((m) => JSON.stringify(m.verdictOf(%s)))`, limited); strings.Contains(got, "gaining") {
		t.Errorf("a forecast that is withheld reads as a bad one: %s", got)
	}
	for _, code := range alarm.Codes {
		if title := eval[string](b, `import("./assets/pages/alarms.js").then((m) => m.adviceFor(%s).title)`, code); title == string(code) {
			t.Errorf("pages/alarms.js does not say what to do about %s", code)
		}
	}

	status.Store(statusOfSixteen(func(s *wire.Status) { s.Behind = []wire.Queue{stale, slow}; raise(s, alarm.FreshnessBreach) }))
	b.see(".verdict", "Behind by 3 min 5 s Why it is slow When it ends In about 1 min 30 s")
	b.see(".queues", "3.1× target")
	b.see(".alarms", "<b>detail</b>")
	b.shoot("overview-sixteen")
}

func TestNumbersKeepEveryDigit(t *testing.T) {
	t.Parallel()
	var status atomic.Pointer[wire.Status]
	status.Store(statusOfSixteen(func(*wire.Status) {}))
	b := open(t, serveStatus(t, &status), "")
	for _, text := range []string{
		`[12.50,9007199254740993,-0,1e400,1E+2,0.1000000000000000055,7,-3.5]`,
		`{"12.50":"a \" 1.0 \\","b":[1.0,null,true],"__proto__":{"x":2.00}}`,
		`"` + strings.Repeat(`1.0\\`, 200_000) + `"`,
	} {
		if got := eval[string](b, `import("./assets/json.js").then((m) => m.stringify(m.parse(%s)))`, text); got != text {
			t.Errorf("%.100s came back as %.100s", text, got)
		}
	}
	for seconds, want := range map[float64]string{0: "0 s", 0.0001: "1 ms", 0.9999: "1 s", 4.24: "4.2 s", 59.6: "1 min", 3725: "1 h 2 min", 90_000: "1 d 1 h"} {
		if got := eval[string](b, `import("./assets/format.js").then((m) => m.duration(%s).replace(/\s/g, " "))`, seconds); got != want {
			t.Errorf("%v seconds read %q, want %q", seconds, got, want)
		}
	}
}
