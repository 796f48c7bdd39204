package freshness_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"replicator/client"
	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// site is a node as a user sees it.
type site struct {
	*client.Client
	t   *testing.T
	url string
}

func at(t *testing.T, url string) site {
	c := must(client.New([]string{url}, client.WithRetryFor(meshtest.Patience)))
	t.Cleanup(c.Close)
	return site{c, t, url}
}

func (s site) call(method, path, body string, into any) {
	s.t.Helper()
	resp, err := http.DefaultClient.Do(must(http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))))
	if err != nil {
		s.t.Fatal(err)
	}
	defer resp.Body.Close()
	if text := must(io.ReadAll(resp.Body)); resp.StatusCode != http.StatusOK || json.Unmarshal(text, into) != nil {
		s.t.Fatalf("%s %s: %d %s", method, path, resp.StatusCode, text)
	}
}

func (s site) status() client.Status { return must(s.Status(s.t.Context())) }

func (s site) apply(rules string) {
	must(s.ApplyRules(s.t.Context(), []byte(rules), client.ApplyOptions{}))
}

func (s site) publish(stream, id, kind string) client.Receipt {
	e := fmt.Sprintf(`{"specversion":"1.0","id":%q,"source":"test","type":%q,"subject":"k","data":{"n":"text"}}`, id, kind)
	return must(s.Publish(s.t.Context(), stream, []json.RawMessage{json.RawMessage(e)}))
}

func (s site) read(stream string, q client.Query) client.Page {
	return must(s.Read(s.t.Context(), stream, q))
}

// put stores a cursor. The name may end in a query.
func (s site) put(stream, name, cursor string) {
	s.t.Helper()
	s.call("PUT", "/v1/streams/"+stream+"/consumers/"+name, fmt.Sprintf(`{"cursor":%q}`, cursor), new(any))
}

func (s site) queues(query string) (page wire.Queues) {
	s.t.Helper()
	s.call("GET", "/v1/queues?"+query, "", &page)
	return page
}

func (s site) queue(kind, stream, name string) wire.Queue {
	s.t.Helper()
	for _, q := range s.queues("kind=" + kind + "&stream=" + stream).Queues {
		if q.Stream == stream && q.Name == name {
			return q
		}
	}
	s.t.Fatalf("there is no %s %q of %q among %+v", kind, name, stream, s.queues(""))
	return wire.Queue{}
}

func (s site) streams(query string) (page wire.Streams) {
	s.t.Helper()
	s.call("GET", "/v1/streams?"+query, "", &page)
	return page
}

func (s site) wantEmpty(kind, stream, name string) {
	s.t.Helper()
	if q := s.queue(kind, stream, name); q.TimeInQueueSeconds != 0 || q.Why != "" {
		s.t.Fatalf("nothing should wait in %+v", q)
	}
}

func (s site) awaitEmpty(kind, stream, name string) {
	s.t.Helper()
	await(s.t, func() (any, bool) { q := s.queue(kind, stream, name); return q, q.TimeInQueueSeconds == 0 })
}

// awaitGrowth waits for a reason, and then for the time in queue to grow from what it was.
func (s site) awaitGrowth(kind, stream, name, why string) (q wire.Queue) {
	s.t.Helper()
	await(s.t, func() (any, bool) { q = s.queue(kind, stream, name); return q, strings.Contains(q.Why, why) })
	first := q.TimeInQueueSeconds
	await(s.t, func() (any, bool) {
		q = s.queue(kind, stream, name)
		if q.TimeInQueueSeconds == 0 {
			s.t.Fatalf("something should wait in %+v", q)
		}
		return q, q.TimeInQueueSeconds > first+0.2
	})
	return q
}

func (s site) breaches() (details []string) {
	for _, a := range s.status().Alarms {
		if a.Code == "freshness-breach" {
			details = append(details, a.Detail)
		}
	}
	return details
}

func (s site) awaitBreaches(count int, words ...string) {
	s.t.Helper()
	await(s.t, func() (any, bool) {
		details := s.breaches()
		for _, word := range words {
			if !strings.Contains(strings.Join(details, "\n"), word) {
				return details, false
			}
		}
		return details, len(details) == count
	})
}

func await(t *testing.T, check func() (got any, done bool)) {
	t.Helper()
	meshtest.Eventually(t, func() error {
		if got, done := check(); !done {
			return fmt.Errorf("got %+v", got)
		}
		return nil
	})
}
