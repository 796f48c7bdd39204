package webhook

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"replicator/internal/config"
	"replicator/internal/event"
	"replicator/internal/workflow/sagaevent"
	"replicator/saga"
)

const (
	token      = "hunter2"
	otherKey   = "whsec_ICEiIyQlJicoKSorLC0uLzAxMjM0NTY3"
	plainEvent = `{"specversion":"1.0","id":"1","source":"shop","type":"charge","subject":"42"}`
)

func parsed(t *testing.T, text string) *event.Event {
	t.Helper()
	e, err := event.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return &e
}

// endpointAt has a token in each part of its URL that can hold one.
func endpointAt(t *testing.T, server *httptest.Server) *Endpoint {
	t.Cleanup(server.Close)
	u, _ := url.Parse(server.URL + "/" + token + "?code=" + token)
	u.User = url.UserPassword("me", token)
	e := &Endpoint{Webhook: config.Webhook{Name: "pay", URL: u, SecretFile: saved(t, secret), Timeout: time.Minute, Concurrency: 1}}
	if err := e.Load(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.closeIdleConnections)
	return e
}

func TestAPostIsSignedWithEachSecretAndHasNoTextOfTheEventInAHeader(t *testing.T) {
	const key = "0d2c1b6e-52f1-5d0c-9d5b-7a3f4e8c9a10"
	commandID := sagaevent.Ref{Saga: "buy", ID: "42"}.CommandID(saga.Move{Kind: saga.SendCommand, Attempt: 1}).String()
	command := func(key string) string {
		return fmt.Sprintf(`{"specversion":"1.0","id":%q,"source":"replicator/sagas/buy","type":"charge","data":{"key":%q}}`, commandID, key)
	}
	odd := `{"specversion":"1.0","id":"é.X-Odd: 1","source":"X-Odd","type":"X-Odd","subject":"X-Odd","data":{"key":"` + key + `"}}`
	oddID := parsed(t, odd).Identity().String()
	requests := make(chan *http.Request, 1)
	e := endpointAt(t, httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for _, s := range []string{secret, otherKey} {
			verifier, _ := standardwebhooks.NewWebhook(s)
			if err := verifier.Verify(body, r.Header); err != nil {
				t.Error(err)
			}
		}
		requests <- r
	})))
	_ = os.WriteFile(e.SecretFile, []byte(secret+"\n"+otherKey), 0o600)
	if err := e.Load(); err != nil {
		t.Fatal(err)
	}
	_ = os.WriteFile(e.SecretFile, nil, 0o600)
	if e.Load() == nil {
		t.Error("an empty file was taken")
	}
	for text, want := range map[string][2]string{command(key): {commandID, key}, command("k\r\nX-Odd: 1"): {commandID, commandID}, odd: {oddID, oddID}} {
		if r := e.post(t.Context(), parsed(t, text), time.Now()); r.verdict != taken {
			t.Fatalf("%s: %+v", text, r)
		}
		r := <-requests
		if got := [2]string{r.Header.Get("Webhook-Id"), r.Header.Get("Idempotency-Key")}; got != want || strings.Contains(fmt.Sprint(r.Header), "X-Odd") {
			t.Errorf("%s: the header is %v, want the id and key %v", text, r.Header, want)
		}
		if _, password, _ := r.BasicAuth(); password != token || r.RequestURI != "/"+token+"?code="+token || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/cloudevents+json") {
			t.Errorf("%s %s with %v", r.Method, r.RequestURI, r.Header)
		}
	}
}

func TestEachKindOfEndpointGetsItsVerdictAndNoCauseQuotesTheURL(t *testing.T) {
	var strayed atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Add(1) }))
	defer elsewhere.Close()
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", elsewhere.URL+r.RequestURI)
			http.Error(w, r.RequestURI, code)
		}
	}
	// raw writes head, and then tail until the caller hangs up. With no tail it waits for that.
	raw := func(head, tail string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			_, err := io.WriteString(conn, head)
			for err == nil && tail != "" {
				_, err = io.WriteString(conn, tail)
			}
			_, _ = io.Copy(io.Discard, conn)
		}
	}
	const ok = "HTTP/1.1 200 OK\r\n"
	filler := strings.Repeat("x", 4096)
	for name, c := range map[string]struct {
		handler      http.HandlerFunc
		answer, slow bool
		want         verdict
	}{
		"204":                    {handler: status(204), want: taken},
		"302":                    {handler: status(302), want: failed},
		"307":                    {handler: status(307), want: failed},
		"402":                    {handler: status(402), want: failed},
		"402 as an answer":       {handler: status(402), answer: true, want: taken},
		"422 as an answer":       {handler: status(422), answer: true, want: taken},
		"400 as an answer":       {handler: status(400), answer: true, want: failed},
		"429":                    {handler: status(429), want: unavailable},
		"500":                    {handler: status(500), want: failed},
		"503":                    {handler: status(503), want: unanswered},
		"closed":                 {want: unavailable},
		"hangs":                  {handler: raw("", ""), slow: true, want: unanswered},
		"echoes":                 {handler: raw("POST /"+token+" HTTP/1.1\r\n\r\n", ""), want: unanswered},
		"switches protocols":     {handler: raw("HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n", ""), want: failed},
		"endless header":         {handler: raw(ok, "X: "+filler+"\r\n"), want: unanswered},
		"endless hints":          {handler: raw("", "HTTP/1.1 103 Early Hints\r\n\r\n"), want: unanswered},
		"endless body":           {handler: raw(ok+"\r\n", filler), want: taken},
		"endless answer":         {handler: raw(ok+"\r\n", filler), answer: true, want: taken},
		"hangs in its body":      {handler: raw(ok+"\r\n{", ""), want: taken},
		"hangs in the answer":    {handler: raw(ok+"\r\n{", ""), answer: true, slow: true, want: failed},
		"hangs in an error page": {handler: raw("HTTP/1.1 500 No\r\n\r\n", ""), answer: true, want: failed},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(c.handler)
			e := endpointAt(t, server)
			e.Answer = c.answer
			if c.handler == nil {
				server.Close()
			}
			if c.slow {
				e.Timeout = 500 * time.Millisecond
			}
			r := e.post(t.Context(), parsed(t, plainEvent), time.Now())
			if r.verdict != c.want || strings.Contains(r.cause, token) || len(r.body) > event.MaxSize+1 {
				t.Errorf("got verdict %d for %q with %d bytes, want %d", r.verdict, r.cause, len(r.body), c.want)
			}
		})
	}
	if strayed.Load() > 0 {
		t.Error("a redirect was followed")
	}
}

func TestAnEndpointIsTrustedByItsCAAndCalledDirectly(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	e := endpointAt(t, server)
	if r := e.post(t.Context(), parsed(t, plainEvent), time.Now()); r.verdict != unavailable || strings.Contains(r.cause, token) {
		t.Errorf("with an unknown CA: %+v", r)
	}
	e.TLS = &config.ClientTLS{CA: saved(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))}
	if err := e.Load(); err != nil {
		t.Fatal(err)
	}
	if r := e.post(t.Context(), parsed(t, plainEvent), time.Now()); r.verdict != taken {
		t.Errorf("with its CA: %+v", r)
	}
	// Go never sends a call to loopback through a proxy, so no server could show this.
	if e.loaded.Load().transport.Proxy != nil {
		t.Error("the transport may use a proxy")
	}
}

func TestRetryAfterIsReadAndBounded(t *testing.T) {
	now := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	date := func(d time.Duration) string { return now.Add(d).Format(http.TimeFormat) }
	for given, want := range map[[2]string]time.Duration{
		{""}: 0, {"soon"}: 0, {"-1"}: 0, {"7"}: 7 * time.Second, {"86400"}: time.Hour, {strings.Repeat("9", 30)}: time.Hour,
		{date(time.Minute)}: time.Minute, {date(-time.Minute)}: 0, {date(9000 * time.Hour)}: time.Hour,
		{date(-time.Minute), date(-3 * time.Minute)}: 2 * time.Minute,
	} {
		if got := retryAfter(http.Header{"Retry-After": {given[0]}, "Date": {given[1]}}, now); got != want {
			t.Errorf("%q gives %s, want %s", given, got, want)
		}
	}
}
