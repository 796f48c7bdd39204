package trust_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"replicator/client"
	"replicator/internal/api/access"
	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/mesh/pki"
	"replicator/internal/mesh/trust"
	"replicator/internal/node/localmesh/meshtest"
)

func TestAChangeOfCAUnderLoadLosesNothingAndFailsNoRequest(t *testing.T) {
	t.Parallel()
	old, next := newCA(), newCA()
	all := plan(t, old, "eu/a", "eu/b", "eu/c", "us")
	start(all...)
	calm(all...)

	loading, stop := context.WithCancel(t.Context())
	defer stop()
	var load errgroup.Group
	sent, both := make([]atomic.Uint64, len(all)), save(t, issue(old, "x"), old.Cert, next.Cert).CA
	for i, m := range all {
		once := must(client.New([]string{m.URL()}, client.WithCA(both), client.WithRetryFor(0)))
		defer once.Close()
		load.Go(func() error {
			for loading.Err() == nil {
				if err := publish(t.Context(), once, fmt.Sprint(i, "-", sent[i].Load()), client.WithAck(client.AckRemote)); err != nil {
					stop()
					return err
				}
				sent[i].Add(1)
			}
			return nil
		})
	}
	flows := func() {
		for i := range sent {
			goal := sent[i].Load() + 3
			meshtest.Eventually(t, func() error {
				if sent[i].Load() < goal && loading.Err() == nil {
					return fmt.Errorf("publisher %d is stuck", i)
				}
				return nil
			})
		}
	}
	for _, step := range []func(*member){
		func(m *member) { write(m.TLS.CA, old.Cert, next.Cert) },
		func(m *member) { install(m.TLS, issue(next, m.Name)) },
		func(m *member) { write(m.TLS.CA, next.Cert) },
	} {
		for _, m := range all {
			step(m)
			m.Reload()
			flows()
		}
	}
	stop()
	if err := load.Wait(); err != nil {
		t.Fatal(err)
	}
	total := uint64(0)
	for i := range sent {
		total += sent[i].Load()
	}
	hold(t, total, all...)
	calm(all...)
	wantText(t, failure(first(t, connect(t, loadOld(t, old, next), all[3]).Watch(hello("eu")))), "foreign CA")
}

func loadOld(t *testing.T, old, next *pki.CA) *trust.Credentials {
	return load(t, "eu", issue(old, "eu"), old.Cert, next.Cert)
}

func TestAWithdrawnCAEndsTheLinksThatItMade(t *testing.T) {
	t.Parallel()
	ca, other := newCA(), newCA()
	all := plan(t, ca, "a", "b")
	a, b := all[0], all[1]
	write(a.TLS.CA, ca.Cert, other.Cert)
	b.TLS = save(t, issue(other, "b"), ca.Cert, other.Cert)
	start(all...)
	calm(all...)
	write(a.TLS.CA, ca.Cert)
	a.Reload()
	a.shows("link-refused", "the link from a to b", "foreign CA")
	b.shows("link-refused", "the link from b to a", "foreign CA")
	install(b.TLS, issue(ca, "b"))
	b.Reload()
	check(publish(t.Context(), b.client, "e"))
	hold(t, 1, all...)
}

func TestAConnectionEndsWhenItsCertificateExpires(t *testing.T) {
	t.Parallel()
	ca := newCA()
	a := plan(t, ca, "a", "b")[0]
	start(a)
	b := load(t, "b", issue(ca, "b"), ca.Cert)
	conn, board := must(b.Dial(t.Context(), must(dial(a.Listen.Link)), "a")), alarm.NewBoard(clock.System(), slog.New(slog.DiscardHandler))
	defer conn.Close()
	b.Review(time.Now().Add(59*time.Minute), "b", board)
	must(conn.Write([]byte("PRI")))
	b.Review(time.Now().Add(61*time.Minute), "b", board)
	if _, err := conn.Write([]byte(" * ")); !errors.Is(err, trust.ErrLapsed) {
		t.Errorf("got %v, want %v", err, trust.ErrLapsed)
	}
}

func TestTheWarningScalesWithTheCertificatesLife(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	for _, c := range []struct {
		ca, life, after time.Duration
		want            string
	}{
		{3650 * day, 365 * day, 334 * day, ""},
		{3650 * day, 365 * day, 336 * day, "node.pem on eu expires at"},
		{3650 * day, time.Hour, 45 * time.Minute, ""},
		{3650 * day, time.Hour, 50 * time.Minute, "node.pem on eu expires at"},
		{3650 * day, time.Hour, 2 * time.Hour, "node.pem on eu expired at"},
		{3650 * day, time.Hour, -time.Hour, "not valid until"},
		{10 * day, 365 * day, 9 * day, "ca.pem on eu expires at"},
	} {
		ca, board := must(pki.NewCA("test", between(0, c.ca))), alarm.NewBoard(clock.System(), slog.New(slog.DiscardHandler))
		load(t, "eu", must(ca.Issue("eu", nil, between(0, c.life))), ca.Cert).Review(time.Now().Add(c.after), "eu", board)
		wantText(t, board.List(), c.want)
		if c.want == "" && len(board.List()) > 0 {
			t.Errorf("%+v: %v", c, board.List())
		}
	}
}

func TestChangedFilesAreNoticedAndBadOnesChangeNothing(t *testing.T) {
	t.Parallel()
	ca := newCA()
	a := plan(t, ca, "a")[0]
	var tokens [2]string
	var entries [2]access.Entry
	for i := range tokens {
		var err error
		tokens[i], entries[i], err = access.NewToken(fmt.Sprint("t", i), access.Admin, nil)
		check(err)
	}
	a.Tokens = filepath.Join(t.TempDir(), "tokens.yaml")
	write(a.Tokens, access.Format(entries[0]))
	start(a)
	useToken := func(token string) {
		a.client.Close()
		a.client = must(client.New([]string{a.URL()}, client.WithCA(a.TLS.CA), client.WithToken(token)))
	}
	serves := func(pair pki.Pair) error {
		conn := must(tls.Dial("tcp", a.Listen.HTTP, trusting(ca)))
		defer conn.Close()
		if !conn.ConnectionState().PeerCertificates[0].Equal(must(pair.Parse()).Leaf) {
			return fmt.Errorf("it serves another certificate")
		}
		return nil
	}
	useToken(tokens[0])
	was, next := pki.Pair{Cert: must(os.ReadFile(a.TLS.Cert)), Key: must(os.ReadFile(a.TLS.Key))}, issue(ca, "a")
	for words, pair := range map[string]pki.Pair{
		"does not match":       {Cert: next.Cert, Key: was.Key},
		"cut short":            {Cert: next.Cert[:200], Key: next.Key},
		"expired at":           expired(ca, "a"),
		"foreign CA":           issue(newCA(), "a"),
		`names the region "b"`: issue(ca, "b"),
	} {
		install(a.TLS, pair)
		a.Reload()
		wantText(t, a.alarms(), "reload-failed", words)
		check(serves(was))
	}
	write(a.Tokens, access.Format(entries[1])[:30])
	a.shows("reload-failed", "earlier tokens")

	install(a.TLS, next)
	write(a.Tokens, access.Format(entries[1]))
	useToken(tokens[1])
	meshtest.Eventually(t, func() error { return serves(next) })
	meshtest.Eventually(t, func() error { return failure(a.client.Status(t.Context())) })
	calm(a)
}
