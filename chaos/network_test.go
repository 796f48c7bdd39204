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
)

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
	n := NewNetwork(1)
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
	conn := dial("a", "b")
	must(t, n.SetShape("a", "b", Shape{Delay: 50 * time.Millisecond, Jitter: 20 * time.Millisecond, BytesPerSecond: 4 << 20}))
	sent, got := make([]byte, 1<<20), make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	start := time.Now()
	_, err := conn.Write(sent)
	must(t, err)
	_, err = io.ReadFull(conn, got)
	must(t, err)
	if took := time.Since(start); !bytes.Equal(sent, got) || took < 340*time.Millisecond {
		t.Errorf("equal: %v, after %s; want a quarter of a second and the round trip", bytes.Equal(sent, got), took)
	}
	if n.Downloaded("a", "b") != 1<<20 || n.Downloaded("b", "a") != 0 {
		t.Errorf("a downloaded %d, and b %d", n.Downloaded("a", "b"), n.Downloaded("b", "a"))
	}
}

func TestJitterSpreadsArrivalsWithinItsBound(t *testing.T) {
	n, now, seen := NewNetwork(1), time.Now(), map[time.Duration]bool{}
	defer n.Close()
	_, err := n.Route("a", "b", func() string { return "" })
	must(t, err)
	must(t, n.SetShape("a", "b", Shape{Delay: time.Second, Jitter: time.Millisecond}))
	for range 100 {
		_, due := n.schedule(direction{"b", "a"}, 1, now)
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

func TestAPartitionClosesOnlyItsOwnConnectionsUntilItHeals(t *testing.T) {
	n, dial := echoing(t)
	there, back, other := dial("a", "b"), dial("b", "a"), dial("a", "c")
	must(t, errors.Join(ping(there), ping(back)))
	must(t, n.PartitionOneWay("a", "b"))
	wantClosed(t, there)
	wantClosed(t, dial("a", "b"))
	must(t, ping(back))
	must(t, n.Partition("a", "b"))
	wantClosed(t, back)
	must(t, ping(other))
	must(t, n.Heal("b", "a"))
	must(t, errors.Join(ping(dial("a", "b")), ping(dial("b", "a"))))
}

func TestABlackHoleHoldsABoundedAmountAndLosesNothing(t *testing.T) {
	n, dial := echoing(t)
	conn := dial("a", "b")
	must(t, n.Blackhole("a", "b"))
	must(t, conn.SetDeadline(time.Now().Add(500*time.Millisecond)))
	written, _ := conn.Write(make([]byte, 64<<20))
	if written == 64<<20 {
		t.Error("the sender was never held back")
	}
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) || n.Downloaded("a", "b") != 0 {
		t.Fatalf("got %v and %d bytes, want silence", err, n.Downloaded("a", "b"))
	}
	must(t, n.Heal("a", "b"))
	must(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	_, err := io.CopyN(io.Discard, conn, int64(written))
	must(t, err)
}

func TestLossDelaysItsShareOfPacketsByARetransmission(t *testing.T) {
	n, now := NewNetwork(1), time.Now()
	defer n.Close()
	_, err := n.Route("a", "b", func() string { return "" })
	must(t, err)
	must(t, n.SetShape("a", "b", Shape{Delay: time.Second, Loss: 0.1}))
	// Of 1,000 chunks of ten packets, 1 - 0.9^10 have a lost one.
	for size, want := range map[int]int{1: 100, 10 * packetSize: 651} {
		late := 0
		for range 1000 {
			_, due := n.schedule(direction{"a", "b"}, size, now)
			switch delay := due.Sub(now); delay {
			case time.Second:
			case 3*time.Second + retransmitAfter:
				late++
			default:
				t.Fatal(delay)
			}
		}
		if late < want-50 || late > want+50 {
			t.Errorf("%d chunks of %d bytes were late, want about %d", late, size, want)
		}
	}
}

func TestAShapeOutOfRangeStillDelivers(t *testing.T) {
	n, dial := echoing(t)
	for _, s := range []Shape{{Delay: -1, Jitter: -time.Second, BytesPerSecond: -1, Loss: -1}, {Loss: 50}} {
		conn := dial("a", "b")
		must(t, n.SetShape("a", "b", s))
		must(t, ping(conn))
	}
}

func TestTheZeroNetworkRoutesUntilItIsClosed(t *testing.T) {
	var n Network
	nowhere := func() string { return "" }
	if _, err := n.Route("a", "b", nil); err == nil {
		t.Error("a nil target was taken")
	}
	address, err := n.Route("a", "b", nowhere)
	must(t, err)
	conn, err := net.Dial("tcp", address)
	must(t, err)
	defer conn.Close()
	wantClosed(t, conn)
	n.Close()
	n.Close()
	if _, err := n.Route("a", "b", nowhere); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v, want net.ErrClosed", err)
	}
}

func TestChangingALinkWithoutARouteIsAnErrorAndHoldsForALaterRoute(t *testing.T) {
	n, dial := echoing(t)
	must(t, ping(dial("shop", "bank")))
	for name, err := range map[string]error{
		"SetShape":        n.SetShape("shop", "typo", Shape{}),
		"Blackhole":       n.Blackhole("shop", "typo"),
		"Heal":            n.Heal("shop", "typo"),
		"Partition":       n.Partition("shop", "typo"),
		"PartitionOneWay": n.PartitionOneWay("bank", "shop"),
	} {
		if err == nil {
			t.Errorf("%s gives no error", name)
		}
	}
	wantClosed(t, dial("shop", "typo"))
	must(t, n.Partition("bank", "shop"))
}
