package localmesh

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"replicator/transport"
)

// anyPeerPort makes an address of a region's name.
const anyPeerPort = ":1"

// route is one region's link to another.
type route struct{ from, to string }

type fault int

const (
	sound fault = iota
	partitioned
	silent
)

// network connects regions by name, over loopback.
type network struct {
	mu        sync.Mutex
	addresses map[string]string
	faults    map[route]fault
	conns     map[*conn]route
}

func newNetwork() network {
	return network{addresses: map[string]string{}, faults: map[route]fault{}, conns: map[*conn]route{}}
}

func (n *network) register(name, address string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.addresses[name] = address
}

func (n *network) dialer(from string) transport.Dialer {
	return func(ctx context.Context, to string) (net.Conn, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		to = strings.TrimSuffix(to, anyPeerPort)
		r := route{from, to}
		if n.faults[r] == partitioned {
			return nil, errors.New("the cable is cut")
		}
		if n.addresses[to] == "" {
			return nil, errors.New("the region is not running")
		}
		inner, err := new(net.Dialer).DialContext(ctx, "tcp", n.addresses[to])
		if err != nil {
			return nil, err
		}
		c := &conn{Conn: inner, network: n}
		c.silent.Store(n.faults[r] == silent)
		n.conns[c] = r
		return c, nil
	}
}

func (n *network) set(f fault, routes ...route) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, r := range routes {
		n.faults[r] = f
	}
	for c, r := range n.conns {
		switch n.faults[r] {
		case partitioned:
			c.Conn.Close()
		case silent:
			c.silent.Store(true)
		}
	}
}

func (n *network) heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.faults)
}

// conn stays silent once it has lost bytes: only a new connection can recover.
type conn struct {
	net.Conn
	network *network
	silent  atomic.Bool
}

func (c *conn) Read(p []byte) (int, error) {
	for {
		n, err := c.Conn.Read(p)
		if !c.silent.Load() {
			return n, err
		}
		if err != nil {
			return 0, err
		}
	}
}

func (c *conn) Write(p []byte) (int, error) {
	if c.silent.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c *conn) Close() error {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	delete(c.network.conns, c)
	return c.Conn.Close()
}
