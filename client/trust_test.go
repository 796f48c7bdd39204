package client_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/mesh/pki"
)

const secret = "rpl_0123456789"

func orPanic[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newCA(t *testing.T) (*pki.CA, string) {
	ca, path := orPanic(pki.NewCA("test", pki.ValidFor(time.Hour))), filepath.Join(t.TempDir(), "ca.pem")
	save(t, path, ca.Cert)
	return ca, path
}

func save(t *testing.T, path string, text []byte) {
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
}

// serveTLS returns the host:port of a server that takes publishes.
func serveTLS(t *testing.T, ca *pki.CA, valid pki.Validity) string {
	s := httptest.NewUnstartedServer(http.HandlerFunc(accepting))
	s.TLS = &tls.Config{Certificates: []tls.Certificate{orPanic(orPanic(ca.Issue("a", nil, valid)).Parse())}}
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	return s.Listener.Addr().String()
}

func follow(t *testing.T, c *client.Client) error {
	for _, err := range c.Follow(t.Context(), "s", client.Query{}) {
		return err
	}
	return nil
}

func wraps[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func TestTLSFailuresEndEvenAFollowerAndSayTheFix(t *testing.T) {
	t.Parallel()
	ca, path := newCA(t)
	_, foreign := newCA(t)
	good := serveTLS(t, ca, pki.ValidFor(time.Hour))
	expired := serveTLS(t, ca, pki.Validity{From: time.Now().Add(-time.Hour), Until: time.Now().Add(-time.Minute)})
	plain := httptest.NewServer(http.HandlerFunc(accepting))
	defer plain.Close()
	for _, tc := range []struct {
		server, ca string
		isCause    func(error) bool
		fix        string
	}{
		{"https://" + good, "", wraps[*tls.CertificateVerificationError], "give the CA"},
		{good, foreign, wraps[x509.UnknownAuthorityError], "give the CA"},
		{good, "", wraps[*client.Error], "write https://"},
		{expired, path, wraps[x509.CertificateInvalidError], "renewed"},
		{plain.Listener.Addr().String(), path, func(err error) bool { return errors.Is(err, http.ErrSchemeMismatch) }, "write http://"},
	} {
		c := orPanic(client.New([]string{tc.server}, client.WithCA(tc.ca), client.WithRetryHook(func(err error) { t.Fatalf("retried: %v", err) })))
		if err := follow(t, c); !tc.isCause(err) || !strings.Contains(err.Error(), tc.fix) {
			t.Errorf("%s with the CA %q: %v", tc.server, tc.ca, err)
		}
		c.Close()
	}
	c := orPanic(client.New([]string{expired, good}, client.WithCA(path)))
	defer c.Close()
	if _, err := c.Publish(t.Context(), "s", oneEvent); err != nil {
		t.Errorf("one bad certificate stopped the failover: %v", err)
	}
}

func TestAClientTakesUpANewCA(t *testing.T) {
	t.Parallel()
	_, path := newCA(t)
	next, _ := newCA(t)
	c := orPanic(client.New([]string{serveTLS(t, next, pki.ValidFor(time.Hour))}, client.WithCA(path)))
	defer c.Close()
	if _, err := c.Publish(t.Context(), "s", oneEvent); !wraps[x509.UnknownAuthorityError](err) {
		t.Fatalf("an unknown CA gave %v", err)
	}
	save(t, path, []byte("\ufeff"+strings.ReplaceAll(string(next.Cert), "\n", "\r\n")))
	if receipt, err := c.Publish(t.Context(), "s", oneEvent); err != nil || receipt.Accepted != 1 {
		t.Fatalf("%+v, %v", receipt, err)
	}
}

func TestARefusedTokenEndsEveryKindOfCallAndIsInNoError(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTemporaryRedirect} {
		for name, call := range map[string]func(*client.Client) error{
			"follow": func(c *client.Client) error { return follow(t, c) },
			"backup": func(c *client.Client) error { _, _, err := c.Backup(t.Context()); return err },
			"publish": func(c *client.Client) error {
				_, err := c.Publish(t.Context(), "s", []json.RawMessage{[]byte("{}")})
				return err
			},
			"work": func(c *client.Client) error {
				return c.Work(t.Context(), client.Worker{Stream: "s", Region: "b", Handlers: map[string]client.Handler{"t": nil}})
			},
		} {
			var seen []string
			err := call(mock{
				"b": func(w http.ResponseWriter, r *http.Request) {
					seen = append(seen, r.Header.Get("Authorization"))
					w.Header().Set("Location", "http://elsewhere/")
					refuse(w, status, "no "+seen[0])
				},
				"elsewhere": func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") },
			}.client(t, client.WithToken(secret+"\r\n")))
			refused, ok := errors.AsType[*client.Error](err)
			if !ok || refused.Status != status || strings.Contains(err.Error(), secret) || fmt.Sprint(seen) != "[Bearer "+secret+"]" {
				t.Errorf("%s with %d: %v, after %q", name, status, err, seen)
			}
		}
	}
}

func TestBadCredentialsAreRefusedAtOnce(t *testing.T) {
	t.Parallel()
	ca, path := newCA(t)
	key := filepath.Join(t.TempDir(), "key.pem")
	save(t, key, ca.Key)
	for want, opts := range map[string][]client.Option{
		"token alone":   {client.WithToken("Bearer " + secret)},
		path + "x":      {client.WithCA(path + "x")},
		"ca.pem":        {client.WithCA(key)},
		key:             {client.WithCA(key)},
		"file's path":   {client.WithCA(string(ca.Cert))},
		"WithTransport": {client.WithCA(path), client.WithTransport(mock{})},
	} {
		if _, err := client.New([]string{"a"}, opts...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := client.New([]string{"a"}, client.WithCA(path+"x")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a CA's file that is missing: %v", err)
	}
	if _, err := client.New([]string{"a?token=" + secret}); err == nil || strings.Contains(err.Error(), secret) {
		t.Errorf("a token in a URL: %v", err)
	}
}

func TestRulesNameTheirAuthor(t *testing.T) {
	t.Parallel()
	rules, err := mock{"a": func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Rules-Version", "1")
		w.Header().Set("Rules-Author", "ci+S%C3%A3o%20Paulo")
		fmt.Fprint(w, "{}")
	}}.client(t).Rules(t.Context())
	if err != nil || rules.Author != "ci+São Paulo" {
		t.Errorf("%+v, %v", rules, err)
	}
}
