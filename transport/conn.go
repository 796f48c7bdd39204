package transport

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
)

var errClosed = errors.New("the connection was closed")

// Conn is one connection to a server, made by [Client.Connect]. It never reconnects.
// The zero value is a closed connection.
type Conn struct {
	wake func()
	// life ends with the connection, with its failure as the cause.
	life context.Context
	end  context.CancelCauseFunc
	// dialled is closed once client is set.
	dialled  chan struct{}
	client   *grpc.ClientConn
	received atomic.Uint64
	// closed is set by Close, once life has ended.
	closed atomic.Bool

	// mu keeps a stream from starting a goroutine once Close waits for them.
	mu      sync.Mutex
	running sync.WaitGroup
}

// Connect begins a connection and returns at once. Any failure shows in its streams, and so
// does the cause of ctx, which ends the connection. The caller must close it.
//
// In each stream the server may send up to window bytes that have not been taken; see
// [Limits.Window]. wake, unless it is nil, is called from any goroutine whenever a stream
// has something new. It must not block, nor use the connection.
func (c Client) Connect(ctx context.Context, address string, window int32, wake func()) *Conn {
	if wake == nil {
		wake = func() {}
	}
	conn := &Conn{wake: wake, dialled: make(chan struct{})}
	conn.life, conn.end = context.WithCancelCause(ctx)
	conn.running.Go(func() { conn.end(conn.run(c, address, window)) })
	return conn
}

// run dials, and keeps the socket open until the connection ends.
func (c *Conn) run(from Client, address string, window int32) error {
	socket, err := from.dial(c.life, address)
	if errors.Is(err, io.EOF) {
		return errors.New(err.Error()) // from a stream, io.EOF means that it is complete
	} else if err != nil {
		return err
	}
	c.client, err = clientOn(watched{socket, func(n int, err error) {
		c.received.Add(uint64(n))
		if err != nil && Refused(err) {
			c.end(err)
		}
	}}, window, maxMessage)
	if err != nil {
		return errors.Join(err, socket.Close())
	}
	close(c.dialled)
	<-c.life.Done()
	return errors.Join(socket.Close(), c.client.Close())
}

// Received counts the bytes that have arrived, gRPC's own included. On a sound connection
// it grows at least every 10 s or so, even if no stream has anything to say.
func (c *Conn) Received() uint64 { return c.received.Load() }

// Close ends the connection and its streams, and waits for their goroutines.
// Messages that have not been taken are dropped.
func (c *Conn) Close() {
	if c.life == nil {
		return
	}
	c.mu.Lock()
	c.end(errClosed)
	c.closed.Store(true)
	c.mu.Unlock()
	c.running.Wait()
}

// Pull gives a request to the server's Pull handler, and returns the stream of its batches.
// The request must not change afterwards. One of more than 1 MiB is refused.
func (c *Conn) Pull(request []byte) *Stream { return c.open(pullMethod, request) }

// Watch is like Pull, for the server's Watch handler.
func (c *Conn) Watch(request []byte) *Stream { return c.open(watchMethod, request) }

// Stream is the messages that answer one request.
type Stream struct {
	// messages holds one. Until that is taken, the rest wait in gRPC's window.
	messages chan []byte
	// err is set before messages is closed.
	err error
	// dropped is set once Next is to give no more messages. It overrides err, which may be io.EOF.
	dropped error
	conn    *Conn
	cancel  context.CancelFunc
}

func (c *Conn) open(method string, request []byte) *Stream {
	s := &Stream{messages: make(chan []byte, 1), conn: c}
	if c.life == nil {
		s.fail(errClosed)
		return s
	}
	ctx, cancel := context.WithCancel(c.life)
	s.cancel = cancel
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		s.fail(context.Cause(c.life))
		c.wake()
		return s
	}
	c.running.Go(func() {
		err := c.receive(ctx, method, request, s.messages)
		s.fail(cmp.Or(context.Cause(c.life), fromStatus(err)))
		c.wake()
	})
	return s
}

func (s *Stream) fail(err error) {
	s.err = err
	close(s.messages)
}

// receive makes one call, and hands on its messages until it ends.
func (c *Conn) receive(ctx context.Context, method string, request []byte, messages chan<- []byte) error {
	if len(request) > maxRequest {
		return Refuse("a request of %d bytes is over the limit of %d", len(request), maxRequest)
	}
	select {
	case <-c.dialled:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	stream, err := c.client.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, "/"+service+"/"+method)
	if err != nil {
		return err
	}
	// After io.EOF, RecvMsg gives the real error.
	if err := stream.SendMsg(&message{data: request}); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err := stream.CloseSend(); err != nil {
		return err
	}
	for m := (message{isBatch: method == pullMethod}); ; {
		if err := stream.RecvMsg(&m); err != nil {
			return err
		}
		select {
		case messages <- m.data:
			c.wake()
		case <-ctx.Done():
			return context.Cause(ctx) // a later message would follow a gap
		}
	}
}

// Next returns the next message, if there is one yet, and never blocks. The message is the
// caller's to keep. Once the stream has ended it returns an error: [io.EOF] if the server's
// handler completed it.
func (s *Stream) Next() (message []byte, ok bool, err error) {
	if s.dropped != nil {
		return nil, false, s.dropped
	}
	select {
	case message, ok = <-s.messages:
		if !ok {
			err = s.err
		} else if s.conn.closed.Load() {
			s.dropped = context.Cause(s.conn.life)
			return nil, false, s.dropped
		}
	default:
	}
	return message, ok, err
}

// Close ends the stream, drops the messages that have not been taken, and leaves the connection open.
func (s *Stream) Close() {
	s.dropped = context.Canceled
	if s.cancel != nil {
		s.cancel()
	}
}
