package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node"
	"replicator/internal/test/testenv"
)

func TestStandardWebhooksForPythonVerifiesThePosts(t *testing.T) {
	python := os.Getenv("REPLICATOR_PYTHON")
	if python == "" {
		testenv.Missing(t, "needs PyPI's standardwebhooks: set REPLICATOR_PYTHON to the absolute path of a Python that has it")
	}
	s := newService(t).listen(nil)
	m := start(t, "a", s.webhooks("name: hook, stream: s"), func(o *node.Options) { o.Seams.Clock = nil })
	const nextSecret = "whsec_ICEiIyQlJicoKSorLC0uLzAxMjM0NTY3"
	m.publish("a", "s", keyedWrite("São.Paulo", "t", "k", "{\n \"total\": 19.90, \"note\": \"<☕\\r\\n>\"}"))
	m.eventually(s.has("São.Paulo"))
	must(t, os.WriteFile(s.secretFile, []byte(hookSecret+"\n"+nextSecret+"\n"), 0o600))
	m.Node("a").Reload()
	m.publish("a", "s", bulky(500<<10, "large"))
	m.eventually(s.has("São.Paulo", "large"))

	var posts []map[string]any
	for _, p := range s.received() {
		headers := map[string]string{}
		for name := range p.header {
			headers[name] = p.header.Get(name)
		}
		posts = append(posts, map[string]any{"headers": headers, "body": string(p.event)}, map[string]any{"headers": headers, "body": string(p.event) + " "})
	}
	input, err := json.Marshal(posts)
	must(t, err)
	for secret, want := range map[string]string{hookSecret: "São.Paulo refused large refused", nextSecret: "refused refused large refused"} {
		verify := exec.CommandContext(t.Context(), python, "-X", "utf8", "testdata/verify_webhooks.py", secret)
		verify.Stdin = bytes.NewReader(input)
		out, err := verify.CombinedOutput()
		if err != nil || strings.Join(strings.Fields(string(out)), " ") != want {
			t.Errorf("got %s, %v; want %s", out, err, want)
		}
	}
}

func TestAWebhookIsASagasWorker(t *testing.T) {
	s := newService(t)
	s.listen(func(w http.ResponseWriter, _ *http.Request, e json.RawMessage) {
		switch fields(e, "type", "subject") {
		case "charge declined":
			http.Error(w, `{"code": "no-funds"}`, http.StatusPaymentRequired)
		case "reserve sold-out":
			w.WriteHeader(http.StatusUnprocessableEntity)
		case "charge wordy":
			_, _ = w.Write(make([]byte, 2<<20))
		default:
			fmt.Fprintf(w, `{"receipt": %q}`, fields(e, "subject"))
		}
	})
	// With no `types`, the first webhook is also given its own answers.
	m := start(t, "a b", s.webhooks("name: pay, stream: payments, scope: home, answer: true", "name: stock, stream: stock, types: [reserve, release], scope: home, answer: true"))
	m.apply(strings.ReplaceAll(checkoutRule, "timeout: 1h", "timeout: 1h, retries: 2"))
	want := map[string]string{"good": "completed", "wordy": "completed", "declined": "compensated", "sold-out": "compensated"}
	for id := range want {
		m.publish("a", "orders", keyedWrite(id, "order.placed", id, ""))
	}
	for id, state := range want {
		m.eventually(m.sagaIs("b", id, state))
	}
	wantIDs(t, "posts", sorted(s.got("type", "subject", "data.results.pay.receipt")),
		"charge declined ", "charge good ", "charge sold-out ", "charge wordy ", "refund sold-out sold-out", "reserve good good", "reserve sold-out sold-out", "reserve wordy ")
	for _, p := range s.received() {
		if got := p.header.Get("Webhook-Id") + " " + p.header.Get("Idempotency-Key"); got != fields(p.event, "id", "data.key") {
			t.Errorf("%s has the id and key %s", p.event, got)
		}
	}
	wantIDs(t, "refusals", column(m.raw("a", "payments", client.Query{Types: []string{"charge.failed"}}), "subject", "data.retry", "data.body.code"), "declined false no-funds")
	m.eventually(m.alarmed("a", "webhook-bad-answer", "pay"))
}

func TestAWebhookRefundsACancelledOrderAndShipsAClaimedOne(t *testing.T) {
	s := newService(t).listen(nil)
	m := start(t, "a b", s.webhooks("name: pay, stream: payments, scope: home, answer: true", "name: ship, stream: shipping, scope: home, answer: true"))
	m.apply(`
streams: {orders: {conflicts: {policy: type-priority, order: [cancelled], terminal: [cancelled, locked]}}}
sagas:
  checkout:
    start: {stream: orders, type: placed}
    abort_on: [cancelled]
    steps:
      - {name: pay, stream: payments, command: charge, compensation: refund, timeout: 1h}
      - {name: ship, stream: shipping, command: send, claim: locked, timeout: 1h}
`)
	m.eventually(m.webhookIs("a", "up", 0, 0))
	m.Isolate("b")
	m.publish("b", "orders", keyedWrite("cancel", "cancelled", "unwanted", ""))
	m.publish("a", "orders", slices.Concat(keyedWrite("1", "placed", "unwanted", ""), keyedWrite("2", "placed", "wanted", `{"items": 2}`)))
	m.eventually(func() error {
		claims := m.raw("a", "orders", client.Query{Types: []string{"locked"}})
		return unless(len(claims) == 2, "the claims are %s", claims)
	})
	m.Heal()
	m.eventually(m.sagaIs("b", "wanted", "completed"))
	m.eventually(m.sagaIs("b", "unwanted", "compensated"))
	wantIDs(t, "posts", sorted(s.got("type", "subject", "data.current.items")), "charge unwanted ", "charge wanted ", "refund unwanted ", "send wanted 2")
}

func TestWebhooksPostARefundAndAnInvoiceOnceInTheMesh(t *testing.T) {
	s := newService(t).listen(nil)
	m := start(t, "a b", s.webhooks("name: refunds, stream: sys.compensations, scope: home", "name: invoices, stream: window.usage, scope: home"))
	m.apply(usageRule("key: [subject], tumbling: 1s, out_of_order: 1s, idle_after: 1s") +
		"streams: {orders: {conflicts: {policy: type-priority, order: [cancelled], compensate: {changed: refund}}}}")
	// The clash compares digests, so it comes before a window can close.
	m.clash("a", "b", "42")
	now := m.clock.Wall()
	m.publish("a", "usage", encode(usage{"1", "used", "acme", now, "19.99"}, usage{"2", "used", "acme", now, "0.01"}, usage{"3", "used", "zeta", now, "5"}))
	m.hurry(func() error { return unless(len(s.received()) >= 3, "the service has %q", s.got("type")) })
	m.pass(2 * time.Second)
	wantIDs(t, "posts", sorted(s.got("subject", "causationid", "data.values.total")), "42 change-42 ", "acme  20", "zeta  5")
	for _, p := range s.received() {
		if key := p.header.Get("Idempotency-Key"); key != fields(p.event, "id") {
			t.Errorf("%s has the key %s", p.event, key)
		}
	}
}

func TestADeadEndpointRaisesAnAlarmAndKeepsItsEvents(t *testing.T) {
	s := newService(t)
	m := start(t, "a", s.webhooks("name: hook, stream: s, max_deliveries: 1"))
	ids := numbered("e", 100)
	began := m.clock.Elapsed()
	for i, id := range ids {
		m.publish("a", "s", keyedWrite(id, "t", fmt.Sprint(i%20), ""))
	}
	m.hurry(m.webhookIs("a", "down", 0, 12))
	m.eventually(m.alarmed("a", "webhook-down", "hook", s.address))
	posts, lasted := m.status("a").Webhooks[0].Failed, m.clock.Elapsed()-began
	if probes := time.Duration(posts) - 8; probes > 6+lasted/(5*time.Second) {
		t.Errorf("%d posts in %s", posts, lasted)
	}
	m.operate("a", "status", 0, "WEBHOOK", "http://"+s.address)

	s.listen(nil)
	m.hurry(m.webhookIs("a", "up", 100, 0))
	m.hurry(m.healthy)
	must(t, s.has(ids...)())
	got := s.got("id")
	for i := 20; i < len(ids); i++ {
		if slices.Index(got, ids[i]) < slices.Index(got, ids[i-20]) {
			t.Errorf("%s overtook %s, which has the same subject", ids[i], ids[i-20])
		}
	}
	wantIDs(t, "dead letters", column(m.deadLetters("a"), "id"))
}

func TestEventsThatAnEndpointCannotTakeEndAsDeadLettersAndHoldUpNoOthers(t *testing.T) {
	s := newService(t).listen(func(w http.ResponseWriter, r *http.Request, e json.RawMessage) {
		switch fields(e, "type") {
		case "crashes":
			panic(http.ErrAbortHandler)
		case "fails":
			http.Error(w, r.RequestURI, http.StatusInternalServerError)
		case "unfit":
			_, _ = io.WriteString(w, "text")
		default:
			_, _ = io.WriteString(w, "{}")
		}
	})
	m := start(t, "a", s.webhooks("name: hook, stream: s, max_deliveries: 2, concurrency: 1, answer: true"))
	m.apply("streams: {s: {schema: {type: object}}}")
	bad := []string{"crashes", "crashes", "crashes", "fails", "unfit"}
	for i, kind := range bad {
		m.publish("a", "s", keyedWrite(fmt.Sprint("bad-", i), kind, fmt.Sprint("bad-", i), ""))
	}
	good := 0
	m.hurry(func() error {
		// Each follows the answer to the one before, so the endpoint is seen to work between failures.
		if len(m.raw("a", "s", client.Query{Types: []string{"good.done"}})) == good {
			good++
			m.publish("a", "s", keyedWrite(fmt.Sprint("good-", good), "good", "good", ""))
		}
		return unless(len(m.deadLetters("a")) == len(bad), "the dead letters are %s", m.deadLetters("a"))
	})
	dead := m.deadLetters("a")
	wantIDs(t, "dead letters", sorted(column(dead, "data.event.id")), numbered("bad", len(bad))...)
	wantIDs(t, "posts that got a 500", slices.DeleteFunc(s.got("type"), func(kind string) bool { return kind != "fails" }), "fails", "fails")
	if text := fmt.Sprintf("%s", dead); !strings.Contains(text, "500") || strings.Contains(text, urlToken) {
		t.Errorf("the dead letters are %s", text)
	}
}

func TestAWebhookWaitsForRetryAfterAndASlowPostKeepsItsLease(t *testing.T) {
	s := newService(t)
	m := start(t, "a", s.webhooks("name: hook, stream: s, lease: 10ms, timeout: 5m"))
	arrivals, statuses := make(chan time.Duration, 100), make(chan int, 100)
	s.listen(func(w http.ResponseWriter, r *http.Request, _ json.RawMessage) {
		arrivals <- m.clock.Elapsed()
		w.Header().Set("Retry-After", "8")
		select {
		case status := <-statuses:
			w.WriteHeader(status)
		case <-r.Context().Done():
		}
	})
	statuses <- http.StatusTooManyRequests
	statuses <- http.StatusInternalServerError
	m.publish("a", "s", events("e"))
	m.hurry(s.has("e", "e", "e"))
	if first, second, third := <-arrivals, <-arrivals, <-arrivals; second-first < 8*time.Second || third-second < 8*time.Second {
		t.Errorf("the posts came at %s, %s and %s", first, second, third)
	}
	m.pass(12 * time.Second)
	statuses <- http.StatusOK
	m.eventually(m.webhookIs("a", "up", 1, 2))
	must(t, s.has("e", "e", "e")())
}
