package sim

import (
	"errors"
	"slices"
	"strings"
	"time"

	"replicator/internal/api/requests"
	"replicator/internal/links/linkpb"
	"replicator/internal/links/peernet"
)

// keepalive is how long a server keeps the streams of a peer that has vanished.
const keepalive = 40 * time.Second

const linkPort = ":7401"

var (
	errRefused = errors.New("connection refused")
	errReset   = errors.New("connection reset by peer")
)

// route carries the connections over which one node pulls from another.
type route struct {
	delay, jitter  time.Duration
	bytesPerSecond int64
	busyUntil      time.Duration
	// A slow route has extraDelay more, and its bandwidth divided by 1 + narrowing.
	extraDelay time.Duration
	narrowing  int64
	// A partitioned route refuses and resets connections, and a silent one holds all back.
	// Faults may overlap, so these count them.
	partitions, silences int
}

func (w *world) route(from, to *node) *route {
	r := from.routes[to]
	if r == nil {
		r = &route{delay: w.span(time.Millisecond, 150*time.Millisecond), bytesPerSecond: w.scale(1<<20, 1<<30)}
		r.jitter = w.upTo(r.delay)
		from.routes[to] = r
	}
	return r
}

// send returns when a message arrives.
func (w *world) send(r *route, bytes int) time.Duration {
	r.busyUntil = max(r.busyUntil, w.now) + time.Duration(int64(bytes)*int64(time.Second)/max(1<<10, r.bytesPerSecond/(1+r.narrowing)))
	return r.busyUntil + r.delay + r.extraDelay + w.upTo(r.jitter)
}

// Connect implements peernet.Network. A node's address is its name, with or without linkPort.
func (n *node) Connect(_, address string, window int32, _ func()) peernet.Conn {
	to := n.w.nodeNamed(strings.TrimSuffix(address, linkPort))
	c := &conn{w: n.w, from: n, to: to, route: n.w.route(n, to), window: int(window) / n.w.plan.windowDivisor}
	c.dialledAt = n.w.send(c.route, 0)
	n.w.conns = append(n.w.conns, c)
	return c
}

// conn is one connection, with both its ends.
type conn struct {
	w        *world
	from, to *node
	route    *route
	window   int

	dialledAt time.Duration
	// server is the process that accepted it.
	server   *requests.Handler
	streams  []mover
	received uint64
	err      error
	closed   bool
	closedAt time.Duration
}

// mover is a stream of either kind.
type mover interface {
	// move takes messages from the server and lets others arrive. It is false once the stream has ended.
	move() bool
	// release ends the server's side.
	release()
}

func (c *conn) Received() uint64 { return c.received }

func (c *conn) Close() { c.closed, c.closedAt = true, c.w.now }

func (c *conn) Watch(h *linkpb.Hello) peernet.Stream[*linkpb.Beat] {
	const beatSize = 200
	return openStream(c,
		func(s peernet.Server) (peernet.Source[*linkpb.Beat], error) { return s.Watch(h) },
		func(s *stream[*linkpb.Beat], beat *linkpb.Beat) { s.post(beat, beatSize, nil) })
}

func (c *conn) Pull(req *linkpb.PullRequest) peernet.Stream[[]byte] {
	return openStream(c,
		func(s peernet.Server) (peernet.Source[[]byte], error) { return s.Pull(req) },
		func(s *stream[[]byte], data []byte) {
			for data = slices.Clone(data); len(data) > 0; {
				n := min(len(data), c.w.plan.chunk/2+c.w.IntN(c.w.plan.chunk))
				s.post(data[:n:n], n, nil)
				data = data[n:]
			}
		})
}

// move advances the streams, and reports whether the connection still exists at the server's end.
func (c *conn) move() bool {
	now := c.w.now
	switch {
	case c.err != nil, c.closed && now-c.closedAt > keepalive:
	case c.route.partitions > 0 && c.server == nil:
		c.err = errRefused
	case c.route.partitions > 0:
		c.err = errReset
	case c.route.silences > 0, c.to.dark, now < c.dialledAt:
		return true
	case c.closed:
	case c.to.region == nil && c.server == nil:
		c.err = errRefused
	case c.server != nil && c.server != c.to.region:
		c.err = errReset
	default:
		c.server = c.to.region
		c.streams = slices.DeleteFunc(c.streams, func(s mover) bool { return !s.move() })
		return true
	}
	for _, s := range c.streams {
		s.release()
	}
	return false
}
