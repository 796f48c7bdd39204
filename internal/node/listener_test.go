package node

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"testing"
	"time"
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
