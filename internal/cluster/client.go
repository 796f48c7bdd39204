package cluster

import (
	"context"
	"crypto/x509"
	"net"
	"net/http"
	"sync"
	"time"

	"replicator/internal/mesh/trust"
)

const maxIdle = 256

// client calls the other nodes' HTTP. Both ends close a connection between two requests once
// they have a new certificate, so that no request is broken off when the old one expires.
type client struct {
	mux *mux

	mu       sync.Mutex
	pool     *http.Transport
	madeWith *x509.Certificate
}

func (c *client) RoundTrip(req *http.Request) (*http.Response, error) {
	pool := c.current()
	resp, err := pool.RoundTrip(req)
	if err == nil && resp.Close {
		pool.CloseIdleConnections() // they may be as outdated as this one
	}
	return resp, err
}

func (c *client) CloseIdleConnections() { c.current().CloseIdleConnections() }

func (c *client) current() *http.Transport {
	c.mu.Lock()
	defer c.mu.Unlock()
	own := c.mux.trust.Certificate()
	if c.pool != nil && own.Equal(c.madeWith) {
		return c.pool
	} else if c.pool != nil {
		c.pool.CloseIdleConnections() // and the others as they become idle
	}
	c.madeWith, c.pool = own, &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return c.mux.call(ctx, address, c.mux.httpGreeting())
		},
		MaxIdleConnsPerHost: maxIdle, IdleConnTimeout: time.Minute, DisableCompression: true,
	}
	return c.pool
}

type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// closeIfOutdated has the server close a connection after this request, if it was made with an older certificate.
func closeIfOutdated(w http.ResponseWriter, req *http.Request) {
	if conn, ok := req.Context().Value(connKey{}).(*trust.Conn); ok && conn.Outdated() {
		w.Header().Set("Connection", "close")
	}
}
