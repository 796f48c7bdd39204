// Package chaos is a TCP proxy on loopback that behaves like a long, and on
// request a broken, network. It never changes or reorders the bytes of a
// connection, and holds at most 8 MiB of each direction.
package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"replicator/internal/base/notify"
)

// Shape is what the network does to bytes that go one way.
type Shape struct {
	Delay time.Duration
	// Jitter is the most that is added to Delay, at random.
	Jitter time.Duration
	// BytesPerSecond is shared by all connections; 0 means no limit.
	BytesPerSecond int64
}

// way is one direction between two hosts.
type way struct{ from, to string }

// path is the state of a way.
type path struct {
	Shape
	refused bool // from cannot connect to to
	silent  bool
	// busyUntil is when the bytes accepted so far have been put on the wire.
	busyUntil time.Time
	// pulled counts the bytes that from has received over connections that it opened.
	pulled uint64
}

// Network joins named hosts. It is safe for concurrent use.
type Network struct {
	life    context.Context
	end     context.CancelFunc
	working sync.WaitGroup
	changed notify.Signal

	mu    sync.Mutex
	rand  *rand.Rand
	paths map[way]*path
	open  map[*connection]struct{}
}

// New returns a network whose jitter follows from seed. The caller closes it.
func New(seed uint64) *Network {
	n := &Network{rand: rand.New(rand.NewPCG(seed, 0)), paths: map[way]*path{}, open: map[*connection]struct{}{}}
	n.life, n.end = context.WithCancel(context.Background())
	return n
}

// Close ends every listener and connection, and waits for them.
func (n *Network) Close() {
	n.end()
	n.working.Wait()
}

// Route returns the address at which from reaches to. For each connection,
// target gives the real address, or "" while nothing listens there.
func (n *Network) Route(from, to string, target func() string) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("open the proxy from %s to %s: %w", from, to, err)
	}
	n.working.Go(func() {
		<-n.life.Done()
		listener.Close()
	})
	n.working.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			n.working.Go(func() { n.carry(conn, way{from, to}, target()) })
		}
	})
	return listener.Addr().String(), nil
}

// SetShape shapes both directions between two hosts.
func (n *Network) SetShape(a, b string, s Shape) {
	n.change(func(p *path) { p.Shape = s }, both(a, b)...)
}

// Partition closes the connections between two hosts, and each new one at once.
func (n *Network) Partition(a, b string) { n.change(func(p *path) { p.refused = true }, both(a, b)...) }

// PartitionOneWay cuts only the connections that from opens, as a firewall rule does.
func (n *Network) PartitionOneWay(from, to string) {
	n.change(func(p *path) { p.refused = true }, way{from, to})
}

// Silence lets nothing pass between two hosts, not even the end of a
// connection. Neither is told, and what was held arrives after Heal.
func (n *Network) Silence(a, b string) { n.change(func(p *path) { p.silent = true }, both(a, b)...) }

// Heal ends any cut or silence between two hosts.
func (n *Network) Heal(a, b string) {
	n.change(func(p *path) { p.refused, p.silent = false, false }, both(a, b)...)
}

// Pulled counts the bytes that by has received over the connections that it opened to from.
func (n *Network) Pulled(by, from string) uint64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.path(way{by, from}).pulled
}

func both(a, b string) []way { return []way{{a, b}, {b, a}} }

func (n *Network) change(edit func(*path), ways ...way) {
	n.mu.Lock()
	for _, w := range ways {
		edit(n.path(w))
	}
	for c := range n.open {
		if n.path(c.dialed).refused {
			c.end()
		}
	}
	n.mu.Unlock()
	n.changed.Fire()
}

// path must be called with mu held.
func (n *Network) path(w way) *path {
	if n.paths[w] == nil {
		n.paths[w] = &path{}
	}
	return n.paths[w]
}
