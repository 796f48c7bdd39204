package node

import (
	"errors"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"replicator/internal/mesh/pki"
	"replicator/internal/mesh/trust"
)

func TestConnectionsLeaveFilesForTheJournal(t *testing.T) {
	for _, files := range []int64{128, 1024, 16384, 1 << 20} {
		l := limitsFor(files)
		if left := files - l.http - l.grpc - l.link; left < files/4 || l.link == 0 {
			t.Errorf("of %d files, %+v leaves %d", files, l, left)
		}
	}
}

func TestAListenerRefusesPastItsLimitUntilAConnectionCloses(t *testing.T) {
	l, err := listenBounded("127.0.0.1:0", 1, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	accepted := make(chan net.Conn, 8)
	go func() {
		defer close(accepted)
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			_, _ = conn.Write([]byte{1})
			accepted <- conn
		}
	}()
	defer func() {
		l.Close()
		for conn := range accepted {
			conn.Close()
		}
	}()
	greeting := func() error {
		conn, err := net.Dial("tcp", l.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		_, err = conn.Read(make([]byte, 1))
		return err
	}
	for range 3 {
		if err := greeting(); err != nil {
			t.Fatalf("within the limit: %v", err)
		}
		if err := greeting(); !errors.Is(err, io.EOF) {
			t.Fatalf("past the limit: got %v, want the connection closed", err)
		}
		// Servers close twice, which must not make room for two.
		conn := <-accepted
		conn.Close()
		conn.Close()
	}
}

func TestAFailedHandshakeGivesUpItsPlace(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ca, err := pki.NewCA("test", pki.ValidFor(time.Hour))
	must(err)
	pair, err := ca.Issue("a", nil, pki.ValidFor(time.Hour))
	must(err)
	path := filepath.Join(t.TempDir(), "all.pem")
	must(os.WriteFile(path, slices.Concat(pair.Cert, ca.Cert, pair.Key), 0o600))
	credentials, err := trust.Load("a", trust.Files{CA: path, Cert: path, Key: path})
	must(err)
	l, err := listenBounded("127.0.0.1:0", 1, slog.New(slog.DiscardHandler))
	must(err)
	closed := make(chan struct{}, 1)
	server := &http.Server{ReadHeaderTimeout: 20 * time.Millisecond, ErrorLog: log.New(io.Discard, "", 0), ConnState: func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			closed <- struct{}{}
		}
	}}
	var serving sync.WaitGroup
	defer serving.Wait()
	defer server.Close()
	serving.Go(func() { _ = server.Serve(credentials.ForClients(l, "http/1.1")) })
	for _, said := range []string{"", "\x16", "\x16\x03\x01\x01\x00", "GET / HTTP/1.1\r\n"} {
		conn, err := net.Dial("tcp", l.Addr().String())
		must(err)
		_, err = io.WriteString(conn, said)
		must(err)
		select {
		case <-closed:
		case <-time.After(time.Minute):
			t.Fatalf("a client that said %q keeps its connection", said)
		}
		conn.Close()
		if l.open.Load() != 0 {
			t.Fatalf("a client that said %q keeps its place", said)
		}
	}
}
