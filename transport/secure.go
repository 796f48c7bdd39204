package transport

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/peer"

	"replicator/internal/mesh/trust"
)

// connectWithin bounds a dial together with its handshake.
const connectWithin = 10 * time.Second

// ErrRenewed asks for a new connection, and is no failure: a certificate that this one was made with is out of use.
var ErrRenewed = errors.New("a certificate has changed")

// dial reaches a node of the given region, and no other.
func (g *GRPC) dial(ctx context.Context, region, address string) (_ *trust.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectWithin)
	defer cancel()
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

// clientOn speaks gRPC over one socket and no other, so that every new connection goes
// through its caller's own backoff and handshake. Any TLS is already on the socket.
func clientOn(socket net.Conn, window int32, maxReceived int) (*grpc.ClientConn, error) {
	var used atomic.Bool
	return grpc.NewClient("passthrough:///peer",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if used.Swap(true) {
				return nil, errClosed
			}
			return socket, nil
		}),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(2*window),
		grpc.WithReadBufferSize(socketBuffer),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReceived), grpc.ForceCodecV2(newCodec())),
	)
}

// watched shows its owner each read, since gRPC keeps only the text of a socket's error.
type watched struct {
	net.Conn
	saw func(n int, err error)
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	w.saw(n, err)
	return n, err
}

// doorman is the server's handshake. The embedded credentials supply what a server never calls.
type doorman struct {
	credentials.TransportCredentials
	serving context.Context
	network *GRPC
}

func (d doorman) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, err := d.network.Trust.Accept(d.serving, socket, d.network.Alarms)
	if err != nil {
		return nil, nil, err
	}
	return conn, caller{conn}, nil
}

func (d doorman) Clone() credentials.TransportCredentials { return d }

type caller struct{ *trust.Conn }

func (caller) AuthType() string { return "region" }

// CheckCaller refuses a call to Serve whose certificate names another region than this one.
func CheckCaller(ctx context.Context, region string) error {
	if p, ok := peer.FromContext(ctx); ok {
		if c, ok := p.AuthInfo.(caller); ok {
			return c.Expect(region)
		}
	}
	return errors.New("the call did not come through a link's handshake")
}
