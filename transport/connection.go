package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"replicator/internal/alarm"
	"replicator/internal/clock"
	"replicator/internal/digests"
	"replicator/internal/pb/linkpb"
	"replicator/vclock"
)

const (
	connectWithin = 5 * time.Second
	// silentAfter ends a connection that moves no bytes. Beats keep a sound one
	// moving, also while its batches wait at the gate or for tokens.
	silentAfter = 5 * time.Second
	// stuckAfter ends one whose beats announce batches that never come.
	stuckAfter = 30 * time.Second
	watchEvery = 500 * time.Millisecond
)

// errWindowChanged asks for a new connection: gRPC fixes the window when it connects.
var errWindowChanged = errors.New("the link's limits have changed")

// connection is one attempt of a link, from its handshake to its failure.
type connection struct {
	*link
	client linkpb.LinkClient
	group  *errgroup.Group
	// readAt is when bytes last came, and awaitedSince when the pull of the
	// peer's own batches began to wait for some; it is negative when it does not.
	readAt, awaitedSince atomic.Int64

	relayMu sync.Mutex
	// relayAfter says when each origin may next be pulled through this peer.
	relayAfter map[vclock.Origin]time.Duration
}

// connect pulls from an address until that fails, and returns why.
func (l *link) connect(ctx context.Context, address string) error {
	group, ctx := errgroup.WithContext(ctx)
	c := &connection{link: l, group: group, relayAfter: map[vclock.Origin]time.Duration{}}
	c.readAt.Store(int64(l.opts.Clock.Elapsed()))
	c.awaitedSince.Store(-1)
	window := l.limits.Load().window()
	group.Go(func() error { return c.watchdog(ctx, window) })
	group.Go(func() error {
		conn, err := l.opts.Dial(ctx, address)
		if err != nil {
			return err
		}
		defer conn.Close()
		client, err := c.newClient(conn, window)
		if err != nil {
			return err
		}
		defer client.Close()
		c.client = linkpb.NewLinkClient(client)
		return c.watch(ctx)
	})
	return group.Wait()
}

// newClient speaks gRPC over conn and nothing else, so that every new
// connection goes through the link's own backoff and handshake.
func (c *connection) newClient(conn net.Conn, window int32) (*grpc.ClientConn, error) {
	var used atomic.Bool
	return grpc.NewClient("passthrough:///"+c.peer,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if used.Swap(true) {
				return nil, errors.New("the connection was closed")
			}
			return meteredConn{conn, c}, nil
		}),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(2*window),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessage)),
	)
}

type meteredConn struct {
	net.Conn
	c *connection
}

func (m meteredConn) Read(p []byte) (int, error) {
	n, err := m.Conn.Read(p)
	if n > 0 {
		m.c.received.Add(uint64(n))
		m.c.readAt.Store(int64(m.c.opts.Clock.Elapsed()))
	}
	return n, err
}

func (c *connection) watchdog(ctx context.Context, window int32) error {
	for {
		if err := clock.Sleep(ctx, c.opts.Clock, watchEvery); err != nil {
			return err
		}
		now, awaited := c.opts.Clock.Elapsed(), time.Duration(c.awaitedSince.Load())
		switch {
		case now-time.Duration(c.readAt.Load()) > silentAfter-watchEvery:
			return fmt.Errorf("nothing has come from it for %s", silentAfter)
		case awaited >= 0 && now-awaited > stuckAfter && c.owed():
			return fmt.Errorf("it has announced batches, and sent none for %s", stuckAfter)
		case c.limits.Load().window() != window:
			return errWindowChanged
		}
	}
}

// watch shakes hands, starts the pull, and then reads beats.
func (c *connection) watch(ctx context.Context) error {
	beats, err := c.client.Watch(ctx, c.hello(c.peer))
	if err != nil {
		return err
	}
	for first := true; ; first = false {
		beat, err := beats.Recv()
		if err != nil {
			return err
		}
		if first {
			if err := c.check(beat.GetHello()); err != nil {
				return err
			}
			if named := beat.GetHello().GetRegion(); named != c.peer {
				return refuse("the address that %s has for %s leads to %s; correct its peers", c.opts.Self.Region, c.peer, named)
			}
		}
		c.opts.Time.Observe(c.peer, time.Unix(beat.GetWallUnixSeconds(), int64(beat.GetWallNanos())))
		c.compareDigests(beat.GetMarks())
		c.heard(beat, first)
		c.checkReverse(first)
		if first {
			c.opts.Alarms.Set(alarm.LinkDown, c.peer, "")
			c.introduce()
			c.throttle.startSlowly()
			c.markHeldBack()
			c.group.Go(func() error { return c.pullDirect(ctx, originOf(beat.GetHello())) })
		}
	}
}

func (c *connection) compareDigests(marks []*linkpb.Mark) {
	for _, m := range marks {
		mark := digests.Mark{Name: m.GetName(), Position: m.GetPosition()}
		copy(mark.Digest[:], m.GetDigest())
		c.opts.Ledger.Compare(c.peer, mark)
	}
}

// owed reports whether the peer has long announced a batch that is not held.
func (l *link) owed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.gate.head(originOf(l.goal)).Seq < l.goal.GetSeq() && l.opts.Clock.Elapsed()-l.goalAt > stuckAfter
}
