package transport

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"replicator/internal/base/alarm"
	"replicator/internal/links/linkpb"
	"replicator/internal/mesh/trust"
)

// Dialer opens a byte stream to a peer's address.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// GRPC is the real Network.
type GRPC struct {
	// Dial replaces plain TCP.
	Dial Dialer
	// Trust is nil for links without TLS.
	Trust *trust.Credentials
	// Alarms, if set, is told of callers that are refused for their certificate.
	Alarms  *alarm.Board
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
func (g *GRPC) Connect(region, address string, window int32, wake func()) Conn {
	c := &conn{network: g, wake: wake, dialled: make(chan struct{})}
	c.life, c.end = context.WithCancelCause(context.Background())
	g.running.Go(func() { c.end(c.hold(region, address, window)) })
	return c
}

func (c *conn) hold(region, address string, window int32) error {
	socket, err := c.network.dial(c.life, region, address)
	if err != nil {
		return err
	}
	client, err := clientOn(watched{socket, func(n int, err error) {
		c.received.Add(uint64(n))
		if errors.Is(err, trust.ErrLapsed) || socket.Outdated() {
			c.end(ErrRenewed)
		} else if err != nil && Refused(err) {
			c.end(err)
		}
	}}, window, maxMessage)
	if err != nil {
		return errors.Join(err, socket.Close())
	}
	c.client = linkpb.NewLinkClient(client)
	close(c.dialled)
	<-c.life.Done()
	return errors.Join(socket.Close(), client.Close())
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
			message, err = stream.Recv()
			if err == nil {
				select {
				case in.messages <- unwrap(message):
					c.wake()
				case <-ctx.Done():
				}
			}
		}
		return cmp.Or(context.Cause(c.life), fromStatus(err))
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
		return trust.Refusal(s.Message())
	}
	return errors.New(s.Message())
}
