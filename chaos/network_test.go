package chaos

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// echoing returns a network, and a way to connect from one host to an echo server on the other.
func echoing(t *testing.T) (*Network, func(from, to string) net.Conn) {
	t.Parallel()
	server, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			serving.Go(func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			})
		}
	})
	n := New(1)
	t.Cleanup(func() {
		n.Close()
		server.Close()
		serving.Wait()
	})
	return n, func(from, to string) net.Conn {
		address, err := n.Route(from, to, server.Addr().String)
		must(t, err)
		conn, err := net.Dial("tcp", address)
		must(t, err)
		must(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
		t.Cleanup(func() { conn.Close() })
		return conn
	}
}

func ping(conn net.Conn) error {
	if _, err := conn.Write([]byte{1}); err != nil {
		return err
	}
	_, err := conn.Read(make([]byte, 1))
	return err
}

func wantClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	if err := ping(conn); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %v, want a closed connection", err)
	}
}

func TestShapedBytesArriveWholeInOrderAndNoSooner(t *testing.T) {
	n, dial := echoing(t)
	n.SetShape("a", "b", Shape{Delay: 50 * time.Millisecond, Jitter: 20 * time.Millisecond, BytesPerSecond: 4 << 20})
	sent, got := make([]byte, 1<<20), make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	conn, start := dial("a", "b"), time.Now()
	_, err := conn.Write(sent)
	must(t, err)
	_, err = io.ReadFull(conn, got)
	must(t, err)
	if took := time.Since(start); !bytes.Equal(sent, got) || took < 340*time.Millisecond {
		t.Errorf("equal: %v, after %s; want a quarter of a second and the round trip", bytes.Equal(sent, got), took)
	}
	if n.Pulled("a", "b") != 1<<20 || n.Pulled("b", "a") != 0 {
		t.Errorf("a pulled %d, and b %d", n.Pulled("a", "b"), n.Pulled("b", "a"))
	}
}

func TestJitterSpreadsArrivalsWithinItsBound(t *testing.T) {
	n, now, seen := New(1), time.Now(), map[time.Duration]bool{}
	defer n.Close()
	n.SetShape("a", "b", Shape{Delay: time.Second, Jitter: time.Millisecond})
	for range 100 {
		_, due := n.schedule(way{"b", "a"}, 1, now)
		delay := due.Sub(now)
		seen[delay] = true
		if delay < time.Second || delay > time.Second+time.Millisecond {
			t.Fatal(delay)
		}
	}
	if len(seen) < 90 {
		t.Errorf("only %d different delays", len(seen))
	}
}

func TestCuts(t *testing.T) {
	n, dial := echoing(t)
	there, back, other := dial("a", "b"), dial("b", "a"), dial("a", "c")
	must(t, errors.Join(ping(there), ping(back)))
	n.PartitionOneWay("a", "b")
	wantClosed(t, there)
	wantClosed(t, dial("a", "b"))
	must(t, ping(back))
	n.Partition("a", "b")
	wantClosed(t, back)
	must(t, ping(other))
	n.Heal("b", "a")
	must(t, errors.Join(ping(dial("a", "b")), ping(dial("b", "a"))))
}

func TestSilenceHoldsABoundedAmountAndLosesNothing(t *testing.T) {
	n, dial := echoing(t)
	conn := dial("a", "b")
	n.Silence("a", "b")
	must(t, conn.SetDeadline(time.Now().Add(500*time.Millisecond)))
	written, _ := conn.Write(make([]byte, 64<<20))
	if written == 64<<20 {
		t.Error("the sender was never held back")
	}
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) || n.Pulled("a", "b") != 0 {
		t.Fatalf("got %v and %d bytes, want silence", err, n.Pulled("a", "b"))
	}
	n.Heal("a", "b")
	must(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	_, err := io.CopyN(io.Discard, conn, int64(written))
	must(t, err)
}
