package node

import (
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// connectionLimits is how many connections each listener holds at most.
type connectionLimits struct{ http, grpc, link int64 }

// limitsFor divides the files that the process may have open. It leaves over a
// quarter to the region, which stops if its journal cannot open one.
func limitsFor(openFiles int64) connectionLimits {
	return connectionLimits{http: min(8192, openFiles/2), grpc: min(2048, openFiles/8), link: min(1024, openFiles/16)}
}

// boundedListener closes at once a connection past its limit, so that the
// client can try another region instead of waiting.
type boundedListener struct {
	*net.TCPListener
	limit   int64
	log     *slog.Logger
	open    *atomic.Int64
	warning *rate.Sometimes
}

func listenBounded(address string, limit int64, log *slog.Logger) (*boundedListener, error) {
	l, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	return &boundedListener{TCPListener: l.(*net.TCPListener), limit: limit, log: log, open: new(atomic.Int64), warning: &rate.Sometimes{Interval: time.Minute}}, nil
}

// lend returns another listener on the same socket, or nil if l is. A server may
// close it: new connections then wait for the next server, and are not refused.
func (l *boundedListener) lend() (net.Listener, error) {
	if l == nil {
		return nil, nil
	}
	socket, err := l.File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	second, err := net.FileListener(socket)
	if err != nil {
		return nil, err
	}
	lent := *l
	lent.TCPListener = second.(*net.TCPListener)
	return &lent, nil
}

func (l *boundedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptTCP()
		if err != nil {
			return nil, err
		}
		open := l.open.Add(1)
		if open <= l.limit {
			return &countedConn{conn, sync.OnceFunc(func() { l.open.Add(-1) })}, nil
		}
		l.open.Add(-1)
		conn.Close()
		l.warning.Do(func() {
			l.log.Warn("refusing connections past the limit; close some, or raise `ulimit -n` if it is below 16384",
				"address", l.Addr().String(), "limit", l.limit)
		})
	}
}

// countedConn embeds the TCP type because net/http needs its CloseWrite to get
// an early error through to a client that is still sending.
type countedConn struct {
	*net.TCPConn
	release func()
}

func (c *countedConn) Close() error {
	defer c.release()
	return c.TCPConn.Close()
}
