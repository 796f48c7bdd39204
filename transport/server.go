package transport

import (
	"context"
	"fmt"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"replicator/internal/links/linkpb"
)

const (
	maxMessage = 1 << 20
	maxStreams = 64
	// handshakeWithin bounds a connection that says nothing.
	handshakeWithin = 5 * time.Second
)

// Serve answers the peers on a listener until ctx ends.
func (g *GRPC) Serve(ctx context.Context, listener net.Listener, server Server, join linkpb.JoinServer) error {
	s := grpc.NewServer(
		grpc.Creds(doorman{insecure.NewCredentials(), ctx, g}),
		grpc.MaxRecvMsgSize(maxMessage), grpc.MaxConcurrentStreams(maxStreams),
		grpc.ForceServerCodecV2(newCodec()), grpc.WriteBufferSize(socketBuffer),
		grpc.ConnectionTimeout(handshakeWithin), grpc.WaitForHandlers(true),
		// The puller finds silence first; this notices one that has vanished.
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: time.Minute, Time: 10 * time.Second, Timeout: 30 * time.Second}),
	)
	linkpb.RegisterLinkServer(s, service{server: server})
	linkpb.RegisterJoinServer(s, joinService{join})
	defer s.Stop()
	defer context.AfterFunc(ctx, s.Stop)()
	if err := s.Serve(listener); err != nil && ctx.Err() == nil {
		return fmt.Errorf("serve the links: %w", err)
	}
	return nil
}

type service struct {
	linkpb.UnimplementedLinkServer
	server Server
}

func (s service) Watch(h *linkpb.Hello, stream grpc.ServerStreamingServer[linkpb.Beat]) error {
	if err := CheckCaller(stream.Context(), h.GetRegion()); err != nil {
		return toStatus(err)
	}
	beats, err := s.server.Watch(h)
	if err == nil {
		err = send(stream.Context(), beats, stream.Send)
	}
	return toStatus(err)
}

func (s service) Pull(req *linkpb.PullRequest, stream grpc.ServerStreamingServer[linkpb.Chunk]) error {
	if err := CheckCaller(stream.Context(), req.GetHello().GetRegion()); err != nil {
		return toStatus(err)
	}
	chunks, err := s.server.Pull(req)
	if err == nil {
		err = send(stream.Context(), chunks, func(data []byte) error { return stream.Send(&linkpb.Chunk{Data: data}) })
	}
	return toStatus(err)
}

func send[T any](ctx context.Context, source Source[T], write func(T) error) error {
	defer source.Close()
	for {
		message, ok, err := source.Next()
		if ok {
			err = write(message)
		} else if err == nil {
			err = source.Wait(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func toStatus(err error) error {
	switch {
	case err == nil:
		return nil
	case Refused(err):
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	return status.Error(codes.Unavailable, err.Error())
}
