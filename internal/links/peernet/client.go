package peernet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"google.golang.org/protobuf/proto"

	"replicator/internal/base/alarm"
	"replicator/internal/links/linkpb"
	"replicator/internal/mesh/trust"
	"replicator/transport"
)

// ErrRenewed asks for a new connection, and is no failure: a certificate that this one was made with is out of use.
var ErrRenewed = errors.New("a certificate has changed")

// GRPC is the real Network.
type GRPC struct {
	// Dial replaces plain TCP.
	Dial transport.Dialer
	// Trust is nil for links without TLS.
	Trust *trust.Credentials
	// Alarms, if set, is told of callers that are refused for their certificate.
	Alarms  *alarm.Board
	running sync.WaitGroup
}

// Wait returns when all connections have been closed, and their goroutines have ended.
func (g *GRPC) Wait() { g.running.Wait() }

// Connect implements Network.
func (g *GRPC) Connect(region, address string, window int32, wake func()) Conn {
	life, end := context.WithCancelCause(context.Background())
	client := transport.Client{Dial: func(ctx context.Context, address string) (net.Conn, error) {
		socket, err := g.dial(ctx, region, address)
		if err != nil {
			return nil, err
		}
		return renewing{socket, end}, nil
	}}
	c := conn{client.Connect(life, address, window, wake), end}
	g.running.Go(func() {
		<-life.Done()
		c.Conn.Close()
	})
	return c
}

// dial reaches a node of the given region, and no other.
func (g *GRPC) dial(ctx context.Context, region, address string) (_ *trust.Conn, err error) {
	var socket net.Conn
	if g.Dial != nil {
		socket, err = g.Dial(ctx, address)
	} else {
		socket, err = new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	if err != nil {
		return nil, err
	}
	return g.Trust.Dial(ctx, socket, region)
}

// renewing ends its connection with ErrRenewed once a certificate of either end is out of use.
type renewing struct {
	*trust.Conn
	end context.CancelCauseFunc
}

func (r renewing) Read(p []byte) (int, error) {
	n, err := r.Conn.Read(p)
	if errors.Is(err, trust.ErrLapsed) || r.Outdated() {
		r.end(ErrRenewed)
	}
	return n, err
}

type conn struct {
	*transport.Conn
	end context.CancelCauseFunc
}

// Close does not block: GRPC.Wait waits for the goroutines instead.
func (c conn) Close() { c.end(net.ErrClosed) }

func (c conn) Watch(h *linkpb.Hello) Stream[*linkpb.Beat] { return beats{c.Conn.Watch(c.encode(h))} }

func (c conn) Pull(req *linkpb.PullRequest) Stream[[]byte] { return c.Conn.Pull(c.encode(req)) }

// encode ends the connection if it fails, which then shows in the streams.
func (c conn) encode(request proto.Message) []byte {
	data, err := proto.Marshal(request)
	if err != nil {
		c.end(fmt.Errorf("encode a request: %w", err))
	}
	return data
}

type beats struct{ *transport.Stream }

func (b beats) Next() (*linkpb.Beat, bool, error) {
	data, ok, err := b.Stream.Next()
	if !ok {
		return nil, false, err
	}
	beat := new(linkpb.Beat)
	if err := proto.Unmarshal(data, beat); err != nil {
		return nil, false, fmt.Errorf("read a heartbeat: %w", err)
	}
	return beat, true, nil
}
