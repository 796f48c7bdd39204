package trust_test

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"replicator/internal/api/apipb"
	"replicator/internal/mesh/pki"
	"replicator/internal/node"
)

func dial(address string) (net.Conn, error) { return net.Dial("tcp", address) }

func trusting(ca *pki.CA) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.Cert)
	return &tls.Config{RootCAs: roots}
}

func TestANodeDoesNotStartOnWrongFiles(t *testing.T) {
	t.Parallel()
	ca := newCA()
	for words, spoil := range map[string]func(*member){
		`names the region "b", and this node is of a`: func(m *member) { install(m.TLS, issue(ca, "b")) },
		"the key does not match":                      func(m *member) { write(m.TLS.Key, issue(ca, "a").Key) },
		"foreign CA":                                  func(m *member) { write(m.TLS.CA, newCA().Cert) },
		"holds no certificate":                        func(m *member) { write(m.TLS.CA) },
		"tls.key: open":                               func(m *member) { check(os.Remove(m.TLS.Key)) },
	} {
		m := plan(t, ca, "a")[0]
		spoil(m)
		wantText(t, failure(node.Start(node.Options{Config: m.Region})), words)
	}
}

func TestTheAPIsSpeakOnlyTLS(t *testing.T) {
	t.Parallel()
	ca, log := newCA(), must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	cfg := plan(t, ca, "a")[0].Region
	n := must(node.Start(node.Options{Config: cfg, Log: slog.New(slog.NewTextHandler(log, nil))}))
	defer func() { check(n.Stop()) }()

	for range 20 {
		resp, err := http.Post("http://"+cfg.Listen.HTTP+"/v1/streams/s/events", "application/json", strings.NewReader("{}"))
		check(err)
		wantText(t, resp.Status+string(must(io.ReadAll(resp.Body))), "400", "https://", "--ca")
		resp.Body.Close()
	}
	for version, works := range map[uint16]bool{tls.VersionTLS11: false, tls.VersionTLS12: true, tls.VersionTLS13: true} {
		config := trusting(ca)
		config.MinVersion, config.MaxVersion = version, version
		conn, err := tls.Dial("tcp", cfg.Listen.HTTP, config)
		if err == nil {
			conn.Close()
		}
		if works != (err == nil) {
			t.Errorf("%s: %v", tls.VersionName(version), err)
		}
	}
	conn := must(grpc.NewClient("passthrough:///"+cfg.Listen.GRPC, grpc.WithTransportCredentials(credentials.NewTLS(trusting(ca)))))
	defer conn.Close()
	must(apipb.NewReplicatorClient(conn).Publish(t.Context(), &apipb.PublishRequest{Stream: "s", Events: [][]byte{[]byte(`{"specversion":"1.0","id":"1","source":"test","type":"t"}`)}}))

	check(n.Stop())
	if text := string(must(os.ReadFile(log.Name()))); strings.Count(text, "handshake error") != 1 {
		t.Errorf("want one failed handshake in the log:\n%s", text)
	}
}
