package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"replicator/internal/base/notify"
)

// Network connects named hosts through proxies. A host is any string that is given
// to Route. A link is healthy and adds no delay until it is changed. The zero
// value is a network with the seed 0. A Network must not be copied after its first use.
//
// The methods that change a link return an error if no route runs over it, as when a host
// is misspelt. Check it, or a test may pass without its fault. The change is kept all the
// same, and holds for a route that is opened later.
type Network struct {
	seed    uint64
	setUp   sync.Once
	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	working sync.WaitGroup
	changed notify.Signal

	mu    sync.Mutex
	rand  *rand.Rand
	paths map[direction]*path
	open  map[*connection]struct{}
}

// direction is one half of the link between two hosts.
type direction struct{ from, to string }

// path is the state of a direction.
type path struct {
	Shape
	routed     bool // a proxy is open from from to to
	refused    bool // from cannot connect to to
	blackholed bool
	// busyUntil is when the bytes accepted so far have been put on the wire.
	busyUntil time.Time
	// downloaded counts the bytes that from has received over connections that it opened.
	downloaded uint64
}

// NewNetwork returns a network that draws its jitter and losses from seed. The caller closes it.
func NewNetwork(seed uint64) *Network { return &Network{seed: seed} }

// lock takes mu, and sets the network up at its first use.
func (n *Network) lock() {
	n.setUp.Do(func() {
		n.ctx, n.cancel = context.WithCancel(context.Background())
		n.rand = rand.New(rand.NewPCG(n.seed, 0))
		n.paths = map[direction]*path{}
		n.open = map[*connection]struct{}{}
	})
	n.mu.Lock()
}

// Close ends every proxy and connection, and waits for them. It may be called again.
func (n *Network) Close() {
	n.lock()
	n.cancel()
	n.mu.Unlock()
	n.working.Wait()
}

// Route opens a proxy, and returns the host:port at which from reaches to. It stays
// open until Close, after which the error is [net.ErrClosed].
//
// target is called for each connection, possibly from several goroutines, and returns
// the real host:port. A server may therefore start later, or restart on another port.
// If target returns "", or nothing listens there, the connection is closed.
func (n *Network) Route(from, to string, target func() string) (string, error) {
	listener, err := n.listen(direction{from, to}, target)
	if err != nil {
		return "", fmt.Errorf("open the proxy from %s to %s: %w", from, to, err)
	}
	return listener.Addr().String(), nil
}

func (n *Network) listen(dialed direction, target func() string) (net.Listener, error) {
	if target == nil {
		return nil, errors.New("the target is nil")
	}
	n.lock()
	defer n.mu.Unlock()
	if n.ctx.Err() != nil {
		return nil, net.ErrClosed
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	n.path(dialed).routed = true
	n.working.Go(func() {
		<-n.ctx.Done()
		listener.Close()
	})
	n.working.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			n.working.Go(func() { n.carry(conn, dialed, target()) })
		}
	})
	return listener, nil
}

// SetShape shapes both directions between two hosts, also for connections that are
// open. It replaces the shape before, so the zero Shape restores full speed.
func (n *Network) SetShape(a, b string, s Shape) error {
	return n.change(func(p *path) { p.Shape = s }, both(a, b)...)
}

// Partition closes the connections between two hosts. Until Heal, each new one is
// accepted and closed at once.
func (n *Network) Partition(a, b string) error {
	return n.change(func(p *path) { p.refused = true }, both(a, b)...)
}

// PartitionOneWay is Partition for only the connections that from opens, like a
// firewall rule. Those that to opens still carry bytes in both directions.
func (n *Network) PartitionOneWay(from, to string) error {
	return n.change(func(p *path) { p.refused = true }, direction{from, to})
}

// Blackhole lets nothing pass between two hosts, not even the end of a connection.
// Neither host gets an error, and what was held back arrives after Heal.
func (n *Network) Blackhole(a, b string) error {
	return n.change(func(p *path) { p.blackholed = true }, both(a, b)...)
}

// Heal ends any partition or black hole between two hosts. Their Shape stays.
func (n *Network) Heal(a, b string) error {
	return n.change(func(p *path) { p.refused, p.blackholed = false, false }, both(a, b)...)
}

// Downloaded counts the bytes that client has received over the connections that it opened to server.
func (n *Network) Downloaded(client, server string) uint64 {
	n.lock()
	defer n.mu.Unlock()
	return n.path(direction{client, server}).downloaded
}

func both(a, b string) []direction { return []direction{{a, b}, {b, a}} }

func (n *Network) change(edit func(*path), directions ...direction) error {
	n.lock()
	routed := false
	for _, d := range directions {
		p := n.path(d)
		edit(p)
		routed = routed || p.routed
	}
	for c := range n.open {
		if n.path(c.dialed).refused {
			c.end()
		}
	}
	n.mu.Unlock()
	n.changed.Fire()
	if !routed {
		return fmt.Errorf("there is no route from %q to %q; check the names, or call Route first", directions[0].from, directions[0].to)
	}
	return nil
}

// path must be called with mu held.
func (n *Network) path(d direction) *path {
	if n.paths[d] == nil {
		n.paths[d] = &path{}
	}
	return n.paths[d]
}
