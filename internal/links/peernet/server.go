package peernet

import (
	"context"
	"fmt"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	"replicator/internal/links/linkpb"
	"replicator/transport"
)

// Serve answers the peers on a listener until ctx ends.
func (g *GRPC) Serve(ctx context.Context, listener net.Listener, server Server, join linkpb.JoinServer) error {
	links := linkService{server}
	return transport.Server{
		Pull: endless(links.pull), Watch: endless(links.watch),
		NoCopy:      true, // a Source never changes a message that it has given
		Credentials: handshaker{insecure.NewCredentials(), ctx, g},
		Register:    func(r grpc.ServiceRegistrar) { linkpb.RegisterJoinServer(r, joinService{join}) },
	}.Serve(ctx, listener)
}

// endless keeps an io.EOF, as from a short file, from passing for the end of a stream. A link's streams only fail.
func endless(handle transport.Handler) transport.Handler {
	return func(ctx context.Context, request []byte, send func([]byte) error) error {
		return fmt.Errorf("%w", handle(ctx, request, send))
	}
}

// linkService decodes requests, and holds callers to the name in their certificate.
type linkService struct{ server Server }

func (s linkService) watch(ctx context.Context, request []byte, send func([]byte) error) error {
	hello := new(linkpb.Hello)
	if err := proto.Unmarshal(request, hello); err != nil {
		return fmt.Errorf("read the hello: %w", err)
	}
	if err := CheckCaller(ctx, hello.GetRegion()); err != nil {
		return err
	}
	beats, err := s.server.Watch(hello)
	if err != nil {
		return err
	}
	return sendAll(ctx, beats, func(beat *linkpb.Beat) error {
		data, err := proto.Marshal(beat)
		if err != nil {
			return fmt.Errorf("encode a heartbeat: %w", err)
		}
		return send(data)
	})
}

func (s linkService) pull(ctx context.Context, request []byte, send func([]byte) error) error {
	req := new(linkpb.PullRequest)
	if err := proto.Unmarshal(request, req); err != nil {
		return fmt.Errorf("read the request: %w", err)
	}
	if err := CheckCaller(ctx, req.GetHello().GetRegion()); err != nil {
		return err
	}
	chunks, err := s.server.Pull(req)
	if err != nil {
		return err
	}
	return sendAll(ctx, chunks, send)
}

func sendAll[T any](ctx context.Context, source Source[T], send func(T) error) error {
	defer source.Close()
	for {
		message, ok, err := source.Next()
		if ok {
			err = send(message)
		} else if err == nil {
			err = source.Wait(ctx)
		}
		if err != nil {
			return err
		}
	}
}
