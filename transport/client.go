package transport

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"replicator/internal/pb/linkpb"
)

// Dialer opens a byte stream to a peer's address.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// GRPC is the real Network.
type GRPC struct {
	// Dial replaces plain TCP.
	Dial    Dialer
	running sync.WaitGroup
}

// Wait returns when all connections have been closed, and their goroutines have ended.
func (g *GRPC) Wait() { g.running.Wait() }

type conn struct {
	network *GRPC
	wake    func()
	// life ends with the connection, with its failure as the cause.
	life     context.Context
	end      context.CancelCauseFunc
	dialled  chan struct{}
	client   linkpb.LinkClient
	received atomic.Uint64
}

var errClosed = errors.New("the connection was closed")

// Connect implements Network.
func (g *GRPC) Connect(address string, window int32, wake func()) Conn {
	c := &conn{network: g, wake: wake, dialled: make(chan struct{})}
	c.life, c.end = context.WithCancelCause(context.Background())
	g.running.Go(func() { c.end(c.hold(address, window)) })
	return c
}

func (g *GRPC) dial(ctx context.Context, address string) (net.Conn, error) {
	if g.Dial != nil {
		return g.Dial(ctx, address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// hold speaks gRPC over one socket and no other, so that every new connection
// goes through the link's own backoff and handshake.
func (c *conn) hold(address string, window int32) error {
	socket, err := c.network.dial(c.life, address)
	if err != nil {
		return err
	}
	var used atomic.Bool
	client, err := grpc.NewClient("passthrough:///peer",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if used.Swap(true) {
				return nil, errClosed
			}
			return metered{socket, &c.received}, nil
		}),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(2*window),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessage)),
	)
	if err != nil {
		return errors.Join(err, socket.Close())
	}
	c.client = linkpb.NewLinkClient(client)
	close(c.dialled)
	<-c.life.Done()
	return errors.Join(socket.Close(), client.Close())
}

type metered struct {
	net.Conn
	received *atomic.Uint64
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.Conn.Read(p)
	m.received.Add(uint64(n))
	return n, err
}

func (c *conn) Received() uint64 { return c.received.Load() }

func (c *conn) Close() { c.end(errClosed) }

func (c *conn) Watch(h *linkpb.Hello) Stream[*linkpb.Beat] {
	open := func(ctx context.Context) (grpc.ServerStreamingClient[linkpb.Beat], error) {
		return c.client.Watch(ctx, h)
	}
	return receive(c, open, func(beat *linkpb.Beat) *linkpb.Beat { return beat })
}

func (c *conn) Pull(req *linkpb.PullRequest) Stream[[]byte] {
	open := func(ctx context.Context) (grpc.ServerStreamingClient[linkpb.Chunk], error) {
		return c.client.Pull(ctx, req)
	}
	return receive(c, open, (*linkpb.Chunk).GetData)
}

// inbox holds one message. Until that is taken, the rest wait in gRPC's window.
type inbox[T any] struct {
	messages chan T
	// err is set before messages is closed.
	err    error
	cancel context.CancelFunc
}

func receive[M, T any](c *conn, open func(context.Context) (grpc.ServerStreamingClient[M], error), unwrap func(*M) T) Stream[T] {
	ctx, cancel := context.WithCancel(c.life)
	in := &inbox[T]{messages: make(chan T, 1), cancel: cancel}
	pump := func() error {
		select {
		case <-c.dialled:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		stream, err := open(ctx)
		for err == nil {
			var message *M
			if message, err = stream.Recv(); err == nil {
				select {
				case in.messages <- unwrap(message):
					c.wake()
				case <-ctx.Done():
				}
			}
		}
		return fromStatus(err)
	}
	c.network.running.Go(func() {
		in.err = pump()
		close(in.messages)
		c.wake()
	})
	return in
}

func (in *inbox[T]) Next() (message T, ok bool, err error) {
	select {
	case message, ok = <-in.messages:
		if !ok {
			err = in.err
		}
	default:
	}
	return message, ok, err
}

func (in *inbox[T]) Close() { in.cancel() }

func fromStatus(err error) error {
	s := status.Convert(err)
	if s.Code() == codes.FailedPrecondition {
		return refusal{s.Message()}
	}
	return errors.New(s.Message())
}
