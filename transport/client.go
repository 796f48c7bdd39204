package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

const (
	// connectWithin bounds a dial together with its handshake.
	connectWithin = 10 * time.Second
	maxAnswer     = 32 << 20
)

// Dialer opens a byte stream to an address. It must return once ctx ends.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// Client is the end that wants the batches. The zero value speaks plain TCP.
type Client struct {
	// Dial, if set, replaces TCP. A refusal from it, or from a Read of its connection, reaches the caller as it is.
	Dial Dialer
	// Credentials, if set, secures the connections; see [credentials.NewTLS]. A server whose
	// certificate is not accepted, or that does not speak TLS, is refused.
	Credentials credentials.TransportCredentials
}

// Call lets f use the services of [Server.Register], on a connection that lasts as long as f.
// The server may send up to window bytes that f has not taken, and 32 MiB in one message.
// If f returns an error of the server's, [Refused] tells whether that was a refusal.
func (c Client) Call(ctx context.Context, address string, window int32, f func(grpc.ClientConnInterface) error) error {
	socket, err := c.dial(ctx, address)
	if err != nil {
		return err
	}
	defer socket.Close()
	var refusal atomic.Pointer[error]
	client, err := clientOn(watched{socket, func(_ int, err error) {
		if err != nil && Refused(err) {
			refusal.Store(new(err))
		}
	}}, window, maxAnswer)
	if err != nil {
		return err
	}
	defer client.Close()
	err = f(client)
	if err != nil && refusal.Load() != nil {
		return *refusal.Load()
	}
	return fromStatus(err)
}

// dial does the handshake itself, since gRPC would keep only the text of its error.
func (c Client) dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectWithin)
	defer cancel()
	dial := c.Dial
	if dial == nil {
		dial = dialTCP
	}
	socket, err := dial(ctx, address)
	if err != nil || c.Credentials == nil {
		return socket, err
	}
	secured, _, err := c.Credentials.ClientHandshake(ctx, address, socket)
	if err == nil {
		return secured, nil
	}
	socket.Close()
	if errors.As(err, new(*tls.CertificateVerificationError)) || errors.As(err, new(tls.RecordHeaderError)) {
		return nil, Refuse("handshake with %s: %v", address, err)
	}
	return nil, fmt.Errorf("handshake with %s: %w", address, err)
}

func dialTCP(ctx context.Context, address string) (net.Conn, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, Refuse("%v; expected host:port", err)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// clientOn speaks gRPC over one socket and no other, so that every new connection goes
// through its caller's own backoff and handshake. Any TLS is already on the socket.
func clientOn(socket net.Conn, window int32, maxReceived int) (*grpc.ClientConn, error) {
	window = min(max(window, minWindow), maxWindow)
	var used atomic.Bool
	return grpc.NewClient("passthrough:///peer",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			wasUsed := used.Swap(true)
			if wasUsed {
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
