package trust_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/config"
	"replicator/internal/datadir"
	"replicator/internal/links/linkpb"
	"replicator/internal/links/peernet"
	"replicator/internal/mesh/pki"
	"replicator/internal/mesh/trust"
	"replicator/internal/node/localmesh/meshtest"
	"replicator/internal/storage/disk"
	"replicator/transport"
	"replicator/vclock"
)

func hello(from string) *linkpb.Hello {
	return &linkpb.Hello{OldestProtocol: 1, NewestProtocol: 1, Region: from, Incarnation: 1, Founders: []string{"a", "b"}, To: "a"}
}

func first[T any](t *testing.T, s peernet.Stream[T]) (message T, failure error) {
	meshtest.Eventually(t, func() error {
		var ok bool
		message, ok, failure = s.Next()
		if !ok && failure == nil {
			return errors.New("neither a message nor an error")
		}
		return nil
	})
	return message, failure
}

func connect(t *testing.T, with *trust.Credentials, to *member) peernet.Conn {
	network := &peernet.GRPC{Trust: with}
	conn := network.Connect(to.Name, to.Listen.Link, 1<<16, func() {})
	t.Cleanup(network.Wait)
	t.Cleanup(conn.Close)
	return conn
}

// callAs makes each call of the link port that names a region.
func callAs(t *testing.T, claimed string, with *trust.Credentials, to *member) map[string]error {
	errs := map[string]error{}
	_, errs["watch"] = first(t, connect(t, with, to).Watch(hello(claimed)))
	_, errs["pull"] = first(t, connect(t, with, to).Pull(&linkpb.PullRequest{Hello: hello(claimed), Region: "a", Incarnation: 1}))
	caller := &linkpb.Caller{Protocol: 1, Format: 99, Semantics: 99, Region: claimed, To: "a"}
	for name, call := range map[string]func(linkpb.JoinClient) error{
		"inquire": func(c linkpb.JoinClient) error { return failure(c.Inquire(t.Context(), caller)) },
		"apply": func(c linkpb.JoinClient) error {
			return failure(c.Apply(t.Context(), &linkpb.Application{Caller: caller}))
		},
	} {
		errs[name] = (&peernet.GRPC{Trust: with}).Call(t.Context(), "a", to.Listen.Link, 1<<16, call)
	}
	return errs
}

func failure(_ any, err error) error { return err }

// withoutCertificate returns what a client that shows none reads.
func withoutCertificate(ca *pki.CA, address string) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.Cert)
	conn := must(tls.Dial("tcp", address, &tls.Config{RootCAs: roots}))
	defer conn.Close()
	return failure(conn.Read(make([]byte, 1)))
}

type badCaller struct {
	with          *trust.Credentials
	told, alarmed string
}

func badCallers(t *testing.T, ca *pki.CA, region string) map[string]badCaller {
	foreign := newCA()
	return map[string]badCaller{
		"no TLS":     {nil, "it uses TLS, and this node does not", "it does not use TLS"},
		"expired":    {load(t, region, expired(ca, region), ca.Cert), "certificate expired", "expired at"},
		"foreign CA": {load(t, region, issue(foreign, region), ca.Cert, foreign.Cert), "foreign CA", "foreign CA"},
		"wrong name": {load(t, "x", issue(ca, "x"), ca.Cert), `names the region "x"`, `names the region "x"`},
	}
}

func TestLinksRefuseBadCallersAndSayWhy(t *testing.T) {
	t.Parallel()
	ca := newCA()
	a := plan(t, ca, "a", "b")[0]
	start(a)
	wantText(t, withoutCertificate(ca, a.Listen.Link), "certificate required")
	a.shows("link-refused", "showed no certificate")
	for name, c := range badCallers(t, ca, "b") {
		for call, err := range callAs(t, "b", c.with, a) {
			if !transport.Refused(err) {
				t.Errorf("%s, %s: got %v, want a refusal", name, call, err)
			}
			wantText(t, err, c.told)
		}
		a.shows("link-refused", c.alarmed)
	}

	errs := callAs(t, "x", load(t, "x", issue(ca, "x"), ca.Cert), a)
	wantText(t, errs["watch"], "x is not a member")
	wantText(t, errs["pull"], "x is not a member")
	a.shows("link-refused", "x is not a member")

	if _, err := first(t, connect(t, load(t, "b", issue(ca, "b"), ca.Cert), a).Watch(hello("b"))); err != nil {
		t.Errorf("the true b is refused: %v", err)
	}
}

func TestADiallerRefusesBadServersAndSaysWhy(t *testing.T) {
	t.Parallel()
	ca, foreign := newCA(), newCA()
	for words, spoil := range map[string]func(b *member){
		"does not use TLS":            func(b *member) { b.TLS = config.TLS{} },
		"expired at":                  func(b *member) { install(b.TLS, expired(ca, "b")) },
		"is from a foreign CA":        func(b *member) { b.TLS = save(t, issue(foreign, "b"), ca.Cert, foreign.Cert) },
		`names the region "x", not b`: func(b *member) { b.Name, b.TLS = "x", save(t, issue(ca, "x"), ca.Cert) },
	} {
		all := plan(t, ca, "a", "b")
		spoil(all[1])
		start(all...)
		all[0].shows("link-refused", "the link from a to b", words)
		if all[1].TLS == (config.TLS{}) {
			all[1].shows("link-refused", "the link from b to a", "it uses TLS, and this node does not")
		}
	}
}

func TestTheClusterPortTakesOnlyItsOwnRegion(t *testing.T) {
	t.Parallel()
	ca := newCA()
	all := plan(t, ca, "eu/a", "eu/b", "eu/c")
	a, address := all[0], all[0].Cluster.Nodes["a"]
	all[1].TLS = config.TLS{}
	start(a)
	ask := func(with *trust.Credentials) (string, error) {
		conn, err := with.Dial(t.Context(), must(net.Dial("tcp", address)), "eu")
		if err != nil {
			return "", err
		}
		defer conn.Close()
		check(conn.SetDeadline(time.Now().Add(meshtest.Patience)))
		fmt.Fprint(conn, "\x07http euGET /cluster/report HTTP/1.0\r\n\r\n")
		answer, err := io.ReadAll(conn)
		return string(answer), err
	}
	wantText(t, must(ask(load(t, "eu", issue(ca, "eu"), ca.Cert))), "200 OK")
	wantText(t, withoutCertificate(ca, address), "certificate required")
	a.shows("link-refused", "showed no certificate")
	for name, c := range badCallers(t, ca, "eu") {
		if answer, err := ask(c.with); answer != "" || err == nil {
			t.Errorf("%s: got %q and %v", name, answer, err)
		}
		a.shows("link-refused", c.alarmed)
	}

	stray := plan(t, ca, "us/a", "us/b", "us/c")[2]
	stray.Cluster.Nodes["c"] = a.Cluster.Nodes["c"]
	start(all[1], stray)
	a.shows("no-leader", "b (it does not use TLS", `c (its certificate names the region "us", not eu`)
	all[1].shows("no-leader", "a (it uses TLS")
}

func TestOnlyAnAdmittedRegionGetsASnapshotAndARemovedOneNothing(t *testing.T) {
	t.Parallel()
	ca := newCA()
	all := plan(t, ca, "a", "b", "d")
	a, b, d := all[0], all[1], all[2]
	delete(a.Peers, "d")
	delete(b.Peers, "d")
	start(a, b)
	check(publish(t.Context(), a.client, "old"))
	as := func(region string, f func(linkpb.JoinClient) error) error {
		return (&peernet.GRPC{Trust: load(t, region, issue(ca, region), ca.Cert)}).Call(t.Context(), "a", a.Listen.Link, 1<<16, f)
	}
	var offer *linkpb.Offer
	apply := func(c linkpb.JoinClient) (err error) {
		offer, err = c.Apply(t.Context(), &linkpb.Application{Caller: &linkpb.Caller{Protocol: 1, Format: 99, Semantics: 99, Region: "d", To: "a"}})
		return err
	}
	check(as("d", apply))
	if offer.GetSnapshot() != 0 {
		t.Fatal("a stranger was offered a snapshot")
	}
	calm(a, b)
	must(a.client.AddRegion(t.Context(), client.Addition{Region: "d", Addresses: []string{d.Listen.Link}}, client.ChangeOptions{Timeout: 30 * time.Second}))
	meshtest.Eventually(t, func() error {
		check(as("d", apply))
		if offer.GetSnapshot() == 0 {
			return errors.New(offer.GetWaiting())
		}
		return nil
	})
	fetch := func(c linkpb.JoinClient) error {
		return failure(must(c.Fetch(t.Context(), &linkpb.FetchRequest{Snapshot: offer.GetSnapshot(), Name: "state.db"})).Recv())
	}
	check(as("d", fetch))
	wantText(t, as("x", fetch), `names the region "x", not "d"`)

	d.Join = true
	start(d)
	check(publish(t.Context(), d.client, "new"))
	hold(t, 2, all...)

	// d keeps a pull open while it is removed.
	check(d.Stop())
	asD, h := load(t, "d", issue(ca, "d"), ca.Cert), hello("d")
	origin, self := identity(a), identity(d)
	h.Incarnation = self.Incarnation
	pull := connect(t, asD, a).Pull(&linkpb.PullRequest{Hello: h, Region: "a", Incarnation: origin.Incarnation})
	must(first(t, pull))
	must(a.client.RemoveRegions(t.Context(), client.Removal{Regions: []string{"d"}}, client.ChangeOptions{Timeout: 30 * time.Second}))
	meshtest.Eventually(t, func() error {
		if _, _, err := pull.Next(); err == nil {
			return errors.New("the pull goes on")
		}
		return nil
	})
	meshtest.Eventually(t, func() error {
		beat, err := first(t, connect(t, asD, a).Watch(h))
		if told := beat.GetHello(); err == nil && (!told.GetDismissed() || len(told.GetHeads())+len(told.GetFence())+len(beat.GetMarks()) > 0) {
			t.Fatalf("a removed region is told %v", beat)
		}
		return err
	})
}

func identity(m *member) vclock.Origin {
	self, _, err := datadir.Peek(m.Region, disk.OS{})
	check(err)
	return self
}
