package api_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

const (
	structured = "application/cloudevents+json"
	batch      = "application/cloudevents-batch+json"
	ndjson     = "application/x-ndjson"
)

// cloudEvent returns an event, with more members if any are given.
func cloudEvent(id string, members ...string) string {
	return "{" + strings.Join(append([]string{fmt.Sprintf(`"specversion":"1.0","id":%q,"source":"/test","type":"t"`, id)}, members...), ",") + "}"
}

func feedOf(base, stream string) string { return base + "/v1/streams/" + stream + "/events" }

type answer struct {
	status int
	header http.Header
	body   string
}

// open sends a request with headers given as name, value, name, value.
func open(t *testing.T, method, url string, body io.Reader, headers ...string) *http.Response {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, body)
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Add(pair[0], pair[1])
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	return resp
}

func finish(t *testing.T, resp *http.Response) answer {
	t.Helper()
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return answer{resp.StatusCode, resp.Header, string(body)}
}

func send(t *testing.T, method, url, body string, headers ...string) answer {
	t.Helper()
	resp := open(t, method, url, strings.NewReader(body), headers...)
	defer resp.Body.Close()
	return finish(t, resp)
}

func decoded[T any](t *testing.T, a answer) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(a.body), &value); err != nil || a.status != http.StatusOK {
		t.Fatalf("got %d %.300s (%v)", a.status, a.body, err)
	}
	return value
}

func publish(t *testing.T, url string, events ...string) wire.Receipt {
	t.Helper()
	return decoded[wire.Receipt](t, send(t, "POST", url, strings.Join(events, "\n"), "Content-Type", ndjson))
}

type page struct {
	Events []map[string]json.RawMessage
	Cursor string
}

func read(t *testing.T, url string) page {
	t.Helper()
	return decoded[page](t, send(t, "GET", url, ""))
}

func (p page) ids() string {
	var ids []string
	for _, e := range p.Events {
		ids = append(ids, strings.Trim(string(e["id"]), `"`))
	}
	return strings.Join(ids, " ")
}

func wantIDs(t *testing.T, url, want string) page {
	t.Helper()
	p := read(t, url)
	if p.ids() != want {
		t.Errorf("%s gives %q, want %q", url, p.ids(), want)
	}
	return p
}

func wantProblem(t *testing.T, a answer, status int, detail string) {
	t.Helper()
	var p struct {
		Status int
		Detail string
	}
	err := json.Unmarshal([]byte(a.body), &p)
	if err != nil || a.status != status || p.Status != status || !strings.Contains(p.Detail, detail) || a.header.Get("Content-Type") != "application/problem+json" {
		t.Errorf("got %d %s %.300s, want a problem %d with %q", a.status, a.header.Get("Content-Type"), a.body, status, detail)
	}
	if retry := status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable; retry != (a.header.Get("Retry-After") != "") {
		t.Errorf("a %d has Retry-After %q", status, a.header.Get("Retry-After"))
	}
}

func TestABadRequestGetsTheRightStatus(t *testing.T) {
	base := meshtest.Start(t, "a").URL("a")
	const feed, consumer = "/v1/streams/s/events", "/v1/streams/s/consumers/c"
	for _, c := range []struct {
		method, path, body string
		status             int
		detail             string
	}{
		{"GET", "/v2/status", "", 404, "/v2/status"},
		{"DELETE", feed, "", 405, "GET, HEAD, POST"},
		{"GET", "/v1/status?x=1", "", 400, "takes none"},
		{"GET", feed + "?limt=1", "", 400, `"limt"`},
		{"GET", feed + "?limit=1&limit=2", "", 400, "once"},
		{"GET", feed + "?limit=0", "", 400, "limit"},
		{"GET", feed + "?limit=10001", "", 400, "10000"},
		{"GET", feed + "?cursor=%zz", "", 400, "malformed"},
		{"GET", feed + "?cursor=made-up", "", 400, "cursor"},
		{"GET", feed + "?after=made-up", "", 400, "cursor"},
		{"GET", feed + "?order=newest", "", 400, "live, settled"},
		{"GET", feed + "?scope=mine", "", 400, "all, home"},
		{"GET", feed + "?shard=2/2", "", 400, "0/4"},
		{"GET", feed + "?shard=1", "", 400, "0/4"},
		{"GET", feed + "?wait=5", "", 400, "not a duration"},
		{"GET", feed + "?wait=1h", "", 400, "5m"},
		{"GET", feed + "?types=a,,b", "", 400, "empty item"},
		{"GET", feed + "?types=a" + strings.Repeat(",a", 256), "", 400, "256"},
		{"GET", "/v1/streams/Orders/events", "", 400, "stream name"},
		{"GET", "/v1/digest?timeout=-1s", "", 400, "negative"},
		{"POST", "/v1/streams/a%2Fb/events", cloudEvent("1"), 400, "stream name"},
		{"POST", feed + "?ack=quorum", cloudEvent("1"), 400, "local, remote, all"},
		{"POST", feed + "?after=made-up", cloudEvent("1"), 400, "cursor"},
		{"PUT", consumer, `{"cursor":"made-up"}`, 400, "cursor"},
		{"PUT", consumer, `{"curser":"x"}`, 400, "curser"},
		{"PUT", consumer, `{"cursor":"x"} 1`, 400, "more text"},
		{"PUT", consumer, `{}`, 400, "no cursor"},
		{"PUT", consumer, strings.Repeat(" ", 65<<10), 413, "64 KiB"},
		{"GET", consumer, "", 404, "consumer"},
	} {
		t.Run(fmt.Sprintf("%s %.50s", c.method, c.path), func(t *testing.T) {
			wantProblem(t, send(t, c.method, base+c.path, c.body), c.status, c.detail)
		})
	}
	wantIDs(t, base+feed, "")
}

func TestARunningRegionReportsItsStatusAndHealth(t *testing.T) {
	base := meshtest.Start(t, "a").URL("a")
	for _, path := range []string{"/healthz", "/readyz"} {
		for _, method := range []string{"GET", "HEAD"} {
			if a := send(t, method, base+path, ""); a.status != http.StatusOK {
				t.Errorf("%s %s: %d %s", method, path, a.status, a.body)
			}
		}
	}
	a := send(t, "GET", base+"/v1/status", "")
	if status := decoded[wire.Status](t, a); status.Region != "a" || strings.Contains(a.body, "null") {
		t.Errorf("status is %s", a.body)
	}
	receipt := publish(t, feedOf(base, "s"), cloudEvent("1"), cloudEvent("2"))
	if d := decoded[wire.Digest](t, send(t, "GET", base+"/v1/digest?after="+receipt.Cursor, "")); d.Events != 2 || d.Digest == "" {
		t.Errorf("digest is %+v", d)
	}
}
