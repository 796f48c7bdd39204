package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
)

const (
	maxRequest = 1 << 20
	maxStreams = 64
	// handshakeWithin bounds a connection that says nothing.
	handshakeWithin = 5 * time.Second
	// A server pings a client that has been quiet for pingEvery. So each end can tell when the other has vanished.
	pingEvery  = 10 * time.Second
	pongWithin = 30 * time.Second
)

// Handler answers one request, by calling send for each message in turn. It must return once
// ctx ends or send fails. Returning nil, or [io.EOF] itself, tells the client that the stream is
// complete. Of any other error, even one that wraps io.EOF, the client gets the text, and whether it is a refusal.
//
// send blocks while the client is behind. It copies the message, so the handler may use its
// buffer again, unless [Server.NoCopy] is set.
type Handler func(ctx context.Context, request []byte, send func([]byte) error) error

// Server is the end that has the batches.
type Server struct {
	// Pull sends batches. It is required.
	Pull Handler
	// Watch, if set, answers [Conn.Watch]. Its stream is for small messages, such as heartbeats,
	// that must not wait behind batches. Without it, a Watch is refused.
	Watch Handler
	// NoCopy saves the copy that send makes of each message. A message may still be on its
	// way when send returns, so the handlers must then never change bytes that they have sent.
	NoCopy bool
	// Credentials, if set, secures the connections; see [credentials.NewTLS]. A handler learns
	// who is calling from the package google.golang.org/grpc/peer.
	Credentials credentials.TransportCredentials
	// Register, if set, adds gRPC services for [Client.Call]. Their errors travel as a Handler's do.
	Register func(grpc.ServiceRegistrar)
}

// Serve answers clients until ctx ends, and then returns nil, once every handler has returned.
// It closes the listener.
func (s Server) Serve(ctx context.Context, listener net.Listener) error {
	if listener == nil {
		return errors.New("serve: the listener is nil")
	}
	if s.Pull == nil {
		return errors.Join(errors.New("serve: Server.Pull is nil"), listener.Close())
	}
	server := grpc.NewServer(
		grpc.Creds(s.Credentials),
		grpc.MaxRecvMsgSize(maxRequest), grpc.MaxConcurrentStreams(maxStreams),
		grpc.ForceServerCodecV2(newCodec()), grpc.WriteBufferSize(socketBuffer),
		grpc.ConnectionTimeout(handshakeWithin), grpc.WaitForHandlers(true),
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: time.Minute, Time: pingEvery, Timeout: pongWithin}),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			answer, err := handle(ctx, request)
			return answer, toStatus(err)
		}),
		grpc.StreamInterceptor(func(impl any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return toStatus(handle(impl, stream))
		}),
	)
	if s.Watch == nil {
		s.Watch = func(context.Context, []byte, func([]byte) error) error {
			return Refuse("the server has no Watch handler")
		}
	}
	streams := []grpc.StreamDesc{s.describe(pullMethod, s.Pull), s.describe(watchMethod, s.Watch)}
	server.RegisterService(&grpc.ServiceDesc{ServiceName: service, Streams: streams}, nil)
	if s.Register != nil {
		s.Register(server)
	}
	defer server.Stop()
	defer context.AfterFunc(ctx, server.Stop)()
	if err := server.Serve(listener); err != nil && ctx.Err() == nil {
		return fmt.Errorf("serve on %s: %w", listener.Addr(), err)
	}
	return nil
}

// describe makes a gRPC method of a handler.
func (s Server) describe(method string, handle Handler) grpc.StreamDesc {
	isBatch := method == pullMethod
	return grpc.StreamDesc{StreamName: method, ServerStreams: true, Handler: func(_ any, stream grpc.ServerStream) error {
		var request message
		if err := stream.RecvMsg(&request); err != nil {
			return err
		}
		err := handle(stream.Context(), request.data, func(data []byte) error {
			if len(data) > MaxBatch {
				return Refuse("a message of %d bytes is over the limit of %d; send it in pieces", len(data), MaxBatch)
			}
			if !s.NoCopy {
				data = bytes.Clone(data)
			}
			return stream.SendMsg(&message{data, isBatch})
		})
		if err == io.EOF { //nolint:errorlint // a wrapped io.EOF says that something ended too soon
			return nil
		}
		return err
	}}
}
