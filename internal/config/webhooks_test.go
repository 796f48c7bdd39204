package config

import (
	"fmt"
	"net/url"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestWebhooksAreRead(t *testing.T) {
	got, dir, err := load(t, smallest+`webhooks:
  - {name: payments, stream: payments, types: [payment.charge, payment.refund], scope: home, url: "https://pay.internal/hook", secret_file: hook.secret, answer: true}
  - name: invoices
    stream: window.invoice
    url: HTTPS://me:pw@[::1]:8443/a@b?code=x
    secret_file: other
    tls: {ca: ca.pem}
    order: settled
    from: end
    lease: 1m
    max_deliveries: 12
    dead_letter: unpaid
    timeout: 2s
    concurrency: 1
`)
	want := []Webhook{{
		Name: "payments", Stream: "payments", URL: &url.URL{Scheme: "https", Host: "pay.internal", Path: "/hook"}, SecretFile: filepath.Join(dir, "hook.secret"),
		Answer: true, Timeout: 15 * time.Second, Concurrency: 8, Group: Group{Types: []string{"payment.charge", "payment.refund"}, Home: true},
	}, {
		Name: "invoices", Stream: "window.invoice", URL: &url.URL{Scheme: "https", User: url.UserPassword("me", "pw"), Host: "[::1]:8443", Path: "/a@b", RawQuery: "code=x"},
		SecretFile: filepath.Join(dir, "other"), TLS: &ClientTLS{CA: filepath.Join(dir, "ca.pem")}, Timeout: 2 * time.Second, Concurrency: 1,
		Group: Group{Settled: true, FromEnd: true, Lease: time.Minute, MaxDeliveries: 12, DeadLetter: "unpaid"},
	}}
	if err != nil || !reflect.DeepEqual(got.Webhooks, want) {
		t.Fatalf("got %+v, %v; want %+v", got.Webhooks, err, want)
	}
	if origin := got.Webhooks[1].Origin(); origin != "https://[::1]:8443" {
		t.Errorf("the origin is %s", origin)
	}
}

func TestABadWebhookIsRefusedWithItsKeyAndNoSecret(t *testing.T) {
	const sound = "{name: n, stream: s, secret_file: f, url: 'http://h/hunter2'"
	at := func(url string) string { return "{name: n, stream: s, secret_file: f, url: '" + url + "'}" }
	many := func(n int, more string) (list string) {
		for i := range n {
			list += fmt.Sprintf("{name: n%d, stream: s, secret_file: f, url: 'http://h'%s}, ", i, more)
		}
		return list
	}
	for text, want := range map[string]string{
		at("h/hunter2"):                         "url:",
		at("ftp://h/hunter2"):                   "url:",
		at("https:///hunter2"):                  "url:",
		at("https://me:hunter2/x@h"):            "url:",
		at("https://me:1#hunter2@h"):            "url:",
		at("https://h/%hunter2"):                "url:",
		at("https://h/?key=a hunter2"):          "url:",
		at("https://h:70000/hunter2"):           "url:",
		at("http://me:hunter2@h"):               "insecure",
		sound + ", tls: true}":                  "url:",
		sound + ", secret: hunter2}":            `"secret_file"`,
		sound + ", timeout: 0s}":                "timeout:",
		sound + ", timeout: 1h}":                "timeout:",
		sound + ", concurrency: 0}":             "concurrency:",
		sound + ", concurrency: 257}":           "concurrency:",
		sound + ", max_deliveries: 0}":          "max_deliveries:",
		sound + ", dead_letter: s}":             "dead_letter:",
		sound + ", types: [payment.*]}":         "types[0]:",
		sound + ", types: 'a, b'}":              "types:",
		sound + ", from: now}":                  "from:",
		sound + "}, " + sound + "}":             "name:",
		many(65, ""):                            "64",
		many(5, ", concurrency: 256"):           "1024",
		"{name: n, stream: s, url: 'http://h'}": `"secret_file"`,
		"{name: n, stream: s, url: 'http://h', secret_file: whsec_hunter2}":         "secret_file:",
		"{name: N, stream: s, url: 'http://h', secret_file: f}":                     "name:",
		"{name: n, stream: window.w, url: 'http://h', secret_file: f, answer: yes}": "answer:",
	} {
		_, _, err := load(t, smallest+"webhooks: ["+text+"]")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.100s: got %v, want %s", text, err, want)
		}
	}
}
